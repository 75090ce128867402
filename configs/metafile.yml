# Figures and their methods are in docs/benchmarks.md.
Collections:
  - Name: MORPN
    Paper:
      Title: Multiple-Oriented and Small Object Detection with Convolutional Neural Networks for Aerial Image
    README: docs/methods.md
  - Name: RFCCD
    Paper:
      Title: "Improving the Model for Person Detection in Aerial Image Sequences Using the Displacement Vector: A Search and Rescue Scenario"
    README: docs/methods.md

Models:
  - Name: vehicles
    In Collection: MORPN
    Config: configs/shipped/morpn_vehicles_open.py
    Weights: mmaerial/weights/vehicles/weights.safetensors
    Metadata:
      Training Data: [OIRDS, HIT-UAV]
    Results:
      - Task: Oriented Object Detection
        Dataset: OIRDS
        Metrics: {AP50: 91.2}
  - Name: vehicles-dota
    In Collection: MORPN
    Config: configs/shipped/morpn_vehicles_isaid.py
    Weights: mmaerial/weights/vehicles-dota/weights.safetensors
    Metadata:
      Training Data: [iSAID, VisDrone, OIRDS, VEDAI]
    Results:
      - Task: Oriented Object Detection
        Dataset: iSAID
        Metrics: {AP50: 84.1}
  - Name: thermal
    In Collection: MORPN
    Config: configs/shipped/morpn_thermal_hit_uav.py
    Weights: mmaerial/weights/thermal/weights.safetensors
    Metadata:
      Training Data: [HIT-UAV]
    Results:
      - Task: Oriented Object Detection
        Dataset: HIT-UAV
        Metrics: {person AP25: 87.3, vehicle AP50: 89.4}
  - Name: morpn_light_oirds
    In Collection: MORPN
    Config: configs/morpn_light_oirds.py
  - Name: morpn_vgg16_vedai
    In Collection: MORPN
    Config: configs/morpn_vgg16_vedai.py
  - Name: people-starter
    In Collection: RFCCD
    Config: configs/shipped/rfccd_dino_people.py
    Weights: mmaerial/weights/people-starter/weights.safetensors
    Metadata:
      Training Data: [VisDrone, Unicamp-UAV, HERIDAL tiles, OIRDS, VEDAI]
  - Name: rfccd_vgg16_heridal
    In Collection: RFCCD
    Config: configs/rfccd_vgg16_heridal.py
