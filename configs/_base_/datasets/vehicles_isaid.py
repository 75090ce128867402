# Small and large vehicles in many countries, from satellites to drones. Non-commercial.
_base_ = "loaders.py"

meta_keys = ("img_path", "ori_shape", "img_shape", "upright_labels")


def source(dataset, times, zoom, cache_mb=2048, **view):
    pipeline = [
        dict(type="mmaerial.LoadImage", cache_mb=cache_mb),
        dict(type="mmaerial.LoadBoxes"),
        dict(type="mmaerial.RandomView", size=192, zoom=zoom, smallest=9, **view),
        dict(type="mmaerial.RandomCamera", strength=0.7, blur=0.15, keep_shadows=True),
        dict(type="mmdet.PackDetInputs", meta_keys=meta_keys),
    ]
    return dict(type="RepeatDataset", times=times, dataset=dict(**dataset, pipeline=pipeline))


isaid = dict(type="mmaerial.ISAIDDataset", data_root="data/isaid")
visdrone = dict(type="mmaerial.VisDroneVehicleDataset", data_root="data/people/visdrone/train")
# These two have one class, which becomes the first: most of their vehicles are small.
oirds = dict(type="mmaerial.OIRDSDataset", data_root="data/oirds", split="train")
vedai = dict(type="mmaerial.VEDAIDataset", data_root="data/vedai", split="subset_train.txt")

train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        type="ConcatDataset",
        ignore_keys=["classes"],
        datasets=[
            source(dict(**isaid, split="train"), 7, (0.4, 1.0, 2.2), focus=0.8),
            # Coarser tiles: tiny cars, and the houses, ships and planes that are no vehicles.
            source(dict(**isaid, split="train", tiles="unlisted"), 1, (0.4, 2.0), 0, focus=0.4),
            source(visdrone, 40, (0.22, 0.65, 1.4), focus=0.7, unturned=0.6),
            source(oirds, 5, (0.7, 1.1, 2.4), focus=0.6),
            source(vedai, 30, (0.3, 0.85, 1.6), focus=0.4),
        ],
    ),
)
val_dataloader = dict(dataset=dict(**isaid, split="valid", pipeline=_base_.test_pipeline))
test_dataloader = dict(dataset=dict(**isaid, split="test", pipeline=_base_.test_pipeline))
del isaid, visdrone, oirds, vedai, meta_keys
