"""Registers the parts of the sequence filter, which themselves need no MMEngine."""

from mmaerial.registry import SEQUENCE
from mmaerial.sequence.correlation import FFTRegistration
from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.sequence.features import FeatureRegistration
from mmaerial.sequence.forest import ForestClassifier
from mmaerial.sequence.rules import CautiousRule, PaperRule

for part in (
    *(DisplacementFilter, FeatureRegistration, FFTRegistration),
    *(CautiousRule, PaperRule, ForestClassifier),
):
    SEQUENCE.register_module(module=part)
