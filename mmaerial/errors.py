THERMAL_REFUSAL = "it is a thermal picture: search it with --model thermal"


class InputError(Exception):
    """Something the user can put right. Commands print the message without a traceback."""


class WriteError(InputError):
    """Output could not be saved. Unlike one bad picture, this stops a run."""
