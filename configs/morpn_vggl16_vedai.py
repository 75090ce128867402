_base_ = "morpn_vgg16_vedai.py"
