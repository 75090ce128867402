# Confirm what two photos show; demote only what another photo should have shown.
sequence_filter = dict(
    type="DisplacementFilter",
    registration=dict(type="FeatureRegistration"),
    rule=dict(type="CautiousRule"),
)
