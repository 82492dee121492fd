import numpy as np
import pytest

import numasort

TYPES = ["?", "i1", "u1", "<i2", ">u2", "<i4", ">i4", "<u4", "<i8", ">u8", "<f4", ">f4", "<f8", ">f8", "M8[s]", "m8[ms]", "S3", "S11", "<U3", ">U2"]


def draw(rng, kind, count):
    dtype = np.dtype(kind)
    if dtype.kind in "SU":
        return rng.choice(["", "a", "ab", "b", "B", "a b", *(["\xff", "\u0100", "\U0001f600"] * (dtype.kind == "U"))], count).astype(dtype)
    return (rng.integers(-9, 9, count) * rng.choice([1, 31, 1 << 40])).astype(dtype)


@pytest.mark.parametrize("kind", TYPES)
def test_plain(kind):
    array = draw(np.random.default_rng(1), kind, 999)
    wanted = np.sort(array)
    assert numasort.sort_array(array).records_out == 999
    assert np.array_equal(array, wanted)
    numasort.sort_array(array, "value desc")
    assert np.array_equal(array, wanted[::-1])


@pytest.mark.parametrize("seed", range(60))
def test_structured(seed):
    rng = np.random.default_rng(seed)
    count, kinds = rng.choice([0, 1, 50, 3000, 70000]), rng.choice(TYPES, rng.integers(1, 4))
    array = np.zeros(count, np.dtype([*zip("abc", kinds), ("place", "u4")], align=seed % 2 == 1))
    array["place"] = np.arange(count)
    keys, ranks = [], []
    for name, kind in zip("abc", kinds):
        array[name] = draw(rng, kind, count)
        sign = rng.choice([1, -1])
        keys.append(f"{name} desc" if sign < 0 else name)
        ranks.append(sign * np.unique(array[name], return_inverse=True)[1])
    wanted = array[np.lexsort(ranks[::-1])]
    spills = seed % 5 == 0 and count > 1
    stats = numasort.sort_array(array, ", ".join(keys), spill="always" if spills else None)
    assert np.array_equal(array, wanted)
    assert (stats.bytes_spilled > 0) == spills


def test_nan_comes_last_both_ways():
    array = np.array([np.nan, 1, -np.inf, 2])
    numasort.sort_array(array, reverse=True)
    np.testing.assert_array_equal(array, [2, 1, -np.inf, np.nan])


def test_names_and_groups():
    array = np.rec.array([("bo", (1,), 5), ("al", (2,), 6), ("bo", (3,), 7)], [("user", "U2"), ("at", [("day", "i2")]), ('a, "b"', "i8")])
    numasort.sort_array(array)
    assert array.at.day.tolist() == [2, 1, 3]
    numasort.sort_array(array, '"a, ""b""" desc')
    assert array.at.day.tolist() == [3, 2, 1]
    numasort.sort_array(array, ["at.day group range(<3:low, else:high)", "@0:8 desc"])
    assert array.at.day.tolist() == [1, 2, 3]
    stats = numasort.sort_array(array, "user group, at.day desc", top=1)
    assert array[:stats.records_out].at.day.tolist() == [2, 3]


def test_a_shuffle_needs_no_key():
    array = np.arange(100)
    numasort.sort_array(array, shuffle=0)
    assert array.tolist() != sorted(array) == list(range(100))


@pytest.mark.parametrize(("array", "by", "words"), [
    (np.zeros((2, 2)), None, "dimension"),
    (np.zeros(4)[::2], None, "gaps"),
    (np.frombuffer(bytes(16)), None, "read-only"),
    (np.ma.array([2, 1], mask=[0, 1]), None, "mask"),
    (np.zeros(2, "i4,O"), "f0", "objects"),
    (np.zeros(2, "f2"), None, "float16"),
    (np.zeros(2, [("pair", "i4", 2)]), "pair", "cannot be a key"),
    (np.zeros(2, "i4,i4"), "f2", "no field 'f2'; it has 'f0', 'f1'"),
    (np.zeros(2, "U3"), "value nocase", "takes only"),
])
def test_refusals(array, by, words):
    with pytest.raises(numasort.Error, match=words):
        numasort.sort_array(array, by)
