import pytest

from tools.analysis_tools.measure_witnesses import statuses


@pytest.mark.parametrize("spoiler", ["a smear of 31 px", "glare"])
def test_a_spoiled_neighbour_demotes_none_of_the_persons_in_the_park(spoiler, real_data, tmp_path):
    first, second = (real_data(f"heridal/trainImages/train_ZRI_{n}.JPG") for n in (2004, 2005))
    assert statuses(first, second, spoiler, tmp_path) == ["unconfirmed"] * 3
