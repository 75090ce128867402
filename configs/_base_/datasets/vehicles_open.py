# Openly licensed pictures of vehicles, and of ground without any, at many sizes.
_base_ = "loaders.py"


def source(dataset, times, *augmentation, scale=1.0):
    pipeline = [
        dict(type="mmaerial.LoadImage", scale=scale, cache_mb=2048),
        dict(type="mmaerial.LoadBoxes"),
        *augmentation,
        dict(type="mmaerial.RandomCamera", strength=0.8, keep_shadows=True),
        dict(type="mmdet.PackDetInputs"),
    ]
    dataset = dict(**dataset, classes="vehicle", pipeline=pipeline)
    return dict(type="RepeatDataset", times=times, dataset=dataset)


def view(zoom, **options):
    return dict(type="mmaerial.RandomView", size=192, zoom=zoom, smallest=10, **options)


oirds = dict(type="mmaerial.OIRDSDataset", data_root="data/oirds")
oirds_train = dict(**oirds, split="train")
hit_uav = dict(type="mmaerial.HITUAVDataset", data_root="data/hit_uav", split="train")
# The photos left out show vehicles.
terrain = dict(
    type="mmaerial.TerrainDataset",
    data_root="data/flights",
    exclude=["DJI_002[4678].JPG", "IMG_93[56][234589].jpg", "IMG_9360.jpg", "IMG_046[45].jpg"],
)
rows = dict(type="mmaerial.PasteParkedRows", prob=0.2, lengthen=0.3)

train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        type="ConcatDataset",
        datasets=[
            source(oirds_train, 12, view((0.65, 1.05, 2.6), focus=0.6), rows),
            # From far off, it is houses that have the size of a car.
            source(oirds_train, 4, dict(type="mmaerial.Patchwork", side=3), view((0.22, 0.5, 0.8))),
            source(hit_uav, 1, view((0.3, 0.65, 1.2), focus=0.8)),
            source(terrain, 25, view((0.3, 1.5)), rows, scale=0.35),
        ],
    ),
)
val_dataloader = dict(
    dataset=dict(
        type="mmaerial.VEDAIDataset",
        data_root="data/vedai",
        split="subset_train.txt",
        pipeline=_base_.test_pipeline,
    )
)
test_dataloader = dict(dataset=dict(**oirds, split="test", pipeline=_base_.test_pipeline))
del oirds, oirds_train, hit_uav, terrain, rows
