"""Run by itself, this prints tracemalloc's peak for each test, as --dmprof-save would."""
import json
import tracemalloc


def test_small_objects():
    assert [{"id": i, "name": str(i), "tags": (i, i / 2)} for i in range(20_000)]


def test_growing_buffer():
    buffer = bytearray()
    for _ in range(5000):
        buffer += b"x" * 1000


def test_json():
    assert json.loads(json.dumps([[str(i)] * 5 for i in range(10_000)]))


def test_rise_and_fall():
    for count in 5000, 30_000, 10_000:
        assert {str(i): i for i in range(count)}


if __name__ == "__main__":
    peaks = {}
    for name in [name for name in globals() if name.startswith("test_")]:
        tracemalloc.start()
        globals()[name]()
        peaks[f"test_shapes.py::{name}"] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    print(json.dumps({"peaks": peaks}))
