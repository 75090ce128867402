# People of 11 to 80 px: photographed ones, and others pasted on real ground and rendered rock.
_base_ = "people_loaders.py"

people = dict(type="mmaerial.PeopleDataset")
visdrone = dict(**people, data_root="data/people/visdrone/train")
unicamp = dict(**people, data_root="data/people/unicamp/train")
heridal_tiles = dict(**people, data_root="data/heridal/tiles")
# The photos left out set the score thresholds.
flights = dict(
    type="mmaerial.TerrainDataset",
    data_root="data/flights",
    exclude=["DJI_002[89].JPG", "IMG_936[45].jpg", "IMG_0465.jpg"],
)
vedai = dict(type="mmaerial.VEDAIDataset", data_root="data/vedai", split="subset_train.txt")
oirds = dict(type="mmaerial.OIRDSDataset", data_root="data/oirds", split="fit")
paste_people = dict(
    type="mmaerial.PastePeople",
    sources=[visdrone, visdrone, unicamp, heridal_tiles],
    drawn=0.55,
    posed=0.85,
    hidden=0.3,
    length=(11, 80),
)


def background(dataset):
    return dict(type="mmaerial.BackgroundDataset", dataset=dataset)


def source(dataset, times, scale, zoom, pasted=0):
    paste = [
        dict(type="mmaerial.BleachGround", prob=0.3),
        dict(type="mmaerial.PasteRocks", prob=0.35),
        dict(paste_people, most=pasted),
    ]
    pipeline = [
        dict(type="mmaerial.LoadImage", scale=scale, cache_mb=1024),
        dict(type="mmaerial.LoadBoxes", box_type="hbox"),
        dict(type="mmaerial.RandomView", size=224, zoom=zoom, focus=0.8, smallest=11),
        *(paste if pasted else []),
        dict(type="mmaerial.RandomShade", prob=0.2),
        dict(type="mmaerial.RandomCamera", blur=0.15, keep_shadows=True),
        dict(type="mmdet.PackDetInputs"),
    ]
    return dict(type="RepeatDataset", times=times, dataset=dict(**dataset, pipeline=pipeline))


train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        type="ConcatDataset",
        datasets=[
            source(visdrone, 8, 1.0, (0.7, 1.9)),
            source(unicamp, 20, 0.35, (0.7, 1.4)),
            source(unicamp, 20, 0.7, (0.7, 1.4)),
            source(heridal_tiles, 1, 0.4, (0.6, 1.4), pasted=1),
            source(heridal_tiles, 3, 0.75, (0.7, 1.4), pasted=4),
            source(flights, 16, 0.25, (0.7, 1.4), pasted=5),
            source(flights, 36, 0.5, (0.7, 1.4), pasted=5),
            source(flights, 16, 1.0, (0.7, 1.2), pasted=5),
            source(background(vedai), 10, 1.0, (0.7, 1.5), pasted=5),
            source(background(oirds), 1, 1.0, (0.9, 1.5), pasted=5),
        ],
    ),
)
val_dataloader = dict(
    dataset=dict(**people, data_root="data/people/visdrone/val", pipeline=_base_.test_pipeline)
)
test_dataloader = dict(
    dataset=dict(**people, data_root="data/people/visdrone/test", pipeline=_base_.test_pipeline)
)
del people, visdrone, unicamp, heridal_tiles, flights, vedai, oirds, paste_people
del background, source
