default_scope = "mmaerial"
runner_type = "mmaerial.AerialRunner"
# MMEngine's tools may open weights before they build a model.
custom_imports = dict(imports=["mmaerial.registry"])
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(
        type="CheckpointHook",
        by_epoch=False,
        interval=500,
        max_keep_ckpts=2,
        save_best="auto",  # The evaluator's first metric.
        rule="greater",
    ),
    classes=dict(type="mmdet.NumClassCheckHook"),
    weights=dict(type="mmaerial.WeightsHook"),
    initial_validation=dict(type="mmaerial.InitialValidationHook"),
    curves=dict(type="mmaerial.LossCurveHook"),
)
log_processor = dict(by_epoch=False, window_size=50)
env_cfg = dict(dist_cfg=dict(backend="nccl"))
randomness = dict(seed=0, diff_rank_seed=True)
val_cfg = dict(type="mmaerial.TiledValLoop")
test_cfg = dict(type="mmaerial.TiledTestLoop")
