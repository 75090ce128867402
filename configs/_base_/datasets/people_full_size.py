# In place of HERIDAL's training set: people of its size, photographed or pasted on rough ground.
_base_ = "people_loaders.py"

people = dict(type="mmaerial.PeopleDataset")
visdrone = dict(**people, data_root="data/people/visdrone/train")
unicamp = dict(**people, data_root="data/people/unicamp/train")
heridal_tiles = dict(**people, data_root="data/heridal/tiles", part="fit")
flights = dict(type="mmaerial.TerrainDataset", data_root="data/flights")
paste = [
    dict(type="mmaerial.BleachGround", prob=0.3),
    dict(type="mmaerial.PasteRocks", prob=0.3),
    dict(
        type="mmaerial.PastePeople",
        sources=[visdrone, unicamp],
        drawn=0.5,
        posed=0.85,
        hidden=0.2,
        length=(32, 100),
    ),
]


def source(dataset, times, zoom, pasted=()):
    pipeline = [
        dict(type="mmaerial.LoadImage", cache_mb=2048),
        dict(type="mmaerial.LoadBoxes", box_type="hbox"),
        dict(type="mmaerial.RandomView", size=160, zoom=zoom, focus=0.8, smallest=24),
        *pasted,
        dict(type="mmaerial.RandomCamera", blur=0.15, keep_shadows=True),
        dict(type="mmdet.PackDetInputs"),
    ]
    return dict(type="RepeatDataset", times=times, dataset=dict(**dataset, pipeline=pipeline))


train_dataloader = dict(
    batch_size=4,
    dataset=dict(
        type="ConcatDataset",
        datasets=[
            source(heridal_tiles, 3, (0.8, 1.25)),
            source(unicamp, 30, (0.7, 1.2)),
            source(visdrone, 2, (1.4, 2.2)),
            source(flights, 30, (0.6, 1.2), paste),
        ],
    ),
)
val_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
photos = dict(**people, pipeline=_base_.test_pipeline, test_mode=True)
test_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[
            dict(**photos, data_root="data/heridal", include=["*Images/*"]),
            dict(**photos, data_root="data/heridal/unlabelled", ann_file="../../open_country.json"),
        ],
    )
)
del people, visdrone, unicamp, heridal_tiles, flights, paste, source, photos
