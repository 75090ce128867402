"""Metrics and curves. Importing a file registers its modules."""

from mmaerial.evaluation import oriented_metric, people_metric, vedai_metric
