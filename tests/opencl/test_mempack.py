import numpy as np
import pytest

import gpufpm
from gpufpm import MemPack
from gpufpm.errors import AllocationError

RECORD = np.dtype([("id", "u4"), ("weight", "f4"), ("tag", "S3")])
ARRAYS = {
    "bool": np.array([True, False, True]),
    "int8": np.arange(-5, 5, dtype=np.int8),
    "uint64": np.array([0, 2**64 - 1], np.uint64),
    "complex": np.array([1 + 2j, -3j]),
    "dates": np.array(["2021-03-04", "1999-12-31"], "datetime64[D]"),
    "text": np.array(["tea", "crème"]),
    "records": np.array([(1, 0.5, b"a"), (2, -1.0, b"xyz")], RECORD),
    "matrix": np.arange(12).reshape(3, 4),
    "fortran": np.asfortranarray(np.arange(12).reshape(3, 4)),
    "strided": np.arange(20)[::3],
    "scalar": np.array(7),
    "empty": np.empty(0, np.int32),
    "empty records": np.empty((0, 3), RECORD),
}
either_memory = pytest.mark.parametrize("share", [False, True], ids=["copied", "shared"])


@either_memory
@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_any_array_comes_back_from_the_device(array, share):
    with MemPack(array, share=share) as pack:
        pack.host2device()
        pack.release_host()
        back = pack.device2host()
        assert (back.dtype, back.shape, pack.nbytes) == (array.dtype, array.shape, array.nbytes)
        assert np.array_equal(back, array)
        assert back is pack.host


def test_nothing_moves_until_asked():
    pack = MemPack(np.array([1, 2, 3])).host2device()
    pack.host[0] = 9
    assert pack.device2host().tolist() == [1, 2, 3]
    pack.host[1] = 8
    pack.host2device().release_host()
    assert pack.device2host().tolist() == [1, 8, 3]


@either_memory
def test_first_rows_only(share):
    pack = MemPack(np.arange(12).reshape(4, 3), share=share).host2device()
    pack.release_host()
    assert pack.device2host(2).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert pack.device2host(0).shape == (0, 3)
    for rows in (-1, 5):
        with pytest.raises(gpufpm.OptionError, match="rows"):
            pack.device2host(rows)


@either_memory
def test_a_read_only_array_is_never_written(share):
    original = np.frombuffer(bytes([1, 2, 3, 4]), np.uint8)
    pack = MemPack(original, share=share).host2device().host2device()
    pack.device2host()[:] = 0
    assert pack.host2device().device2host().tolist() == [0, 0, 0, 0]
    assert original.tolist() == [1, 2, 3, 4]


@either_memory
def test_each_side_can_be_released_and_made_again(share):
    pack = MemPack([1, 2], share=share).host2device()
    pack.release_device()
    with pytest.raises(gpufpm.DeviceError, match="no device side"):
        pack.device2host()
    pack.host2device().release_host()
    with pytest.raises(gpufpm.DeviceError, match="no host side"):
        pack.host2device()
    assert pack.device2host().tolist() == [1, 2]


def test_use_after_release_is_an_error():
    with MemPack([1, 2]).host2device() as pack:
        assert len(pack) == 2
    pack.release()
    for use in (pack.host2device, pack.device2host, lambda: pack.host, lambda: pack.buffer):
        with pytest.raises(gpufpm.DeviceError, match="released"):
            use()


@either_memory
@pytest.mark.parametrize("shape", [0, 5, np.int64(5), (2, 3), [2, 0]])
def test_empty_has_the_shape_asked_for(shape, share):
    assert MemPack.empty(shape, RECORD, share=share).device2host().shape == np.empty(shape).shape


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: MemPack([object()]), "Python objects"),
        (lambda: MemPack(np.arange(3, dtype=np.dtype("i4").newbyteorder())), "byte order"),
        (lambda: MemPack.empty(-1, "u1"), "whole numbers"),
        (lambda: MemPack.empty(2.5, "u1"), "whole numbers"),
        (lambda: MemPack([1], "host"), "one OpenCL device"),
    ],
)
def test_what_cannot_be_a_buffer_is_refused(make, cause):
    with pytest.raises(gpufpm.OptionError, match=cause):
        make()


def test_an_oversized_buffer_names_the_limit():
    device = MemPack([0]).device
    with pytest.raises(AllocationError, match=f"allows {device.max_allocation:,} bytes"):
        MemPack.empty(device.max_allocation + 1, "u1")
