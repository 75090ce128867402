# Everything at hand that shows people from above, each brought to about 30 px a person.
_base_ = "people_loaders.py"

people = dict(type="mmaerial.PeopleDataset")
visdrone = dict(**people, data_root="data/people/visdrone/train")
unicamp = dict(**people, data_root="data/people/unicamp/train", part="fit")
heridal_tiles = dict(**people, data_root="data/heridal/tiles")
# The photos left out set the score thresholds.
terrain = dict(
    type="mmaerial.TerrainDataset",
    data_root="data/flights",
    exclude=["DJI_002[89].JPG", "IMG_936[45].jpg", "IMG_0465.jpg"],
)


def source(dataset, times, scale, zoom, paste=None):
    pipeline = [
        dict(type="mmaerial.LoadImage", scale=scale, cache_mb=1024),
        dict(type="mmaerial.LoadBoxes", box_type="hbox"),
        dict(type="mmaerial.RandomView", size=256, zoom=zoom, focus=0.8, smallest=12),
        *([dict(type="mmaerial.PastePeople", **paste)] if paste else []),
        dict(type="mmaerial.RandomCamera", blur=0.15),
        dict(type="mmdet.PackDetInputs"),
    ]
    return dict(type="RepeatDataset", times=times, dataset=dict(**dataset, pipeline=pipeline))


train_dataloader = dict(
    batch_size=6,
    dataset=dict(
        type="ConcatDataset",
        datasets=[
            source(visdrone, 6, 1.0, (0.75, 1.6)),
            source(unicamp, 20, 0.5, (0.7, 1.4)),
            source(heridal_tiles, 1, 0.5, (0.6, 1.3), dict(sources=[unicamp], most=1)),
            source(terrain, 40, 0.5, (0.6, 1.4), dict(sources=[visdrone, unicamp, heridal_tiles])),
        ],
    ),
)
test_pipeline = _base_.test_pipeline
test_pipeline[1].scale = 0.5
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(
    dataset=dict(**people, data_root="data/people/unicamp/test", pipeline=test_pipeline)
)
del people, visdrone, unicamp, heridal_tiles, terrain, source
