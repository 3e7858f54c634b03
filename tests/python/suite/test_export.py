"""With BRANCH set, one test gains 25 MiB, and is still far smaller than the other."""
import os


def export(count):
    lines = ("%d,%s\n" % (i, "x" * 200) for i in range(count))
    if os.environ.get("BRANCH"):
        lines = list(lines)
    return sum(map(len, lines))


def test_export_streams():
    assert export(100_000)


def test_big_fixture():
    assert b"x" * (100 << 20)
