#!/usr/bin/env python3
"""Compares dmprof's frames with llvm-symbolizer's at seeded addresses in a binary's functions.

usage: compare.py SYMBOLIZE BINARY COUNT LOWEST-PERCENT

An address agrees if it has the same number of frames, each with the same file, line and function.
The two spell functions differently, so ours must end in the function's own name, and the words of
ours must all be in the other's, in order. Where functions share an address, any of them will do.
"""
import collections
import json
import os
import random
import re
import subprocess
import sys
import tempfile

Function = collections.namedtuple("Function", "start size name")


def output_of(command, text=""):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, check=True,
                          encoding="utf-8", errors="replace").stdout


def symbol_file(binary):
    found = re.search(r"Build ID: (..)(\w+)", output_of(["readelf", "-n", binary]))
    path = found and f"/usr/lib/debug/.build-id/{found[1]}/{found[2]}.debug"
    return path if path and os.path.exists(path) else binary


def functions_of(binary):
    listing = output_of(["nm", "-S", "-C", "--defined-only", symbol_file(binary)])
    return [Function(int(start, 16), int(size, 16), name)
            for start, size, name in re.findall(r"(?m)^(\w+) (\w+) [tTwW] (.*)$", listing)]


def pick_addresses(functions, count):
    """Pairs of an address and its function, with every byte of code as likely as any other."""
    chance = random.Random(1)
    distinct = list({function.start: function for function in functions}.values())
    chosen = chance.choices(distinct, [function.size for function in distinct], k=count)
    return [(function.start + chance.randrange(function.size), function) for function in chosen]


def lines_of(addresses, plus=0):
    return "".join(f"{address + plus:#x}\n" for address in addresses)


def our_frames(symbolize, binary, addresses):
    with tempfile.TemporaryDirectory() as folder:
        text = output_of([symbolize, f"{folder}/run", binary], lines_of(addresses, plus=1))
    rows = (line.split("\t") for line in text.splitlines())
    return [list(zip(row[0::3], row[1::3], map(int, row[2::3]))) for row in rows]


def their_frames(binary, addresses, names):
    text = output_of(["llvm-symbolizer", f"--obj={binary}", "--output-style=JSON",
                      f"--functions={names}"], lines_of(addresses))
    return [json.loads(line)["Symbol"] for line in text.splitlines()]


def words(name):
    return re.findall(r"[A-Za-z_]\w*", re.sub(r"_?\$(?:[A-Z]+|u\w\w)\$|\b__GI_", " ", name))


def is_part_of(ours, theirs):
    if theirs.startswith("_Z"):  # It could not demangle this.
        theirs = "std " + re.sub(r"(\d+)(?=(\w+))", lambda at: f" {at[2][:int(at[1])]} ", theirs)
    # The demanglers differ on these, and on whether std::string is spelled out.
    unnamed = {"lambda", "unnamed", "type", "auto", "string", "ostream", "istream"}
    left = iter(words(theirs))
    return all(word in left for word in words(re.sub(r"\{lambda.*?\}", "", ours))
               if word not in unnamed)


def same_function(ours, long_name, short_name):
    own = words(short_name.split("<")[0] if not short_name.startswith("operator") else "operator")
    if short_name.startswith(("{", "<", "~<")) or not own:
        return is_part_of(ours, long_name) or ours.endswith("{lambda}")
    last = words(re.sub(r"\boperator\b.*", "operator", ours))[-1:]
    # With no linkage name to go by, it does not qualify the name.
    return last == own[-1:] and (long_name == short_name or is_part_of(ours, long_name))


def same_file(ours, theirs, their_line):
    # For code with no DWARF, it gives the object file's name from the symbol table.
    if ours == "??" and their_line == 0 and "/" not in theirs:
        return True
    # In DWARF 5, llvm-symbolizer 14 puts a relative unit folder before itself.
    theirs = os.path.normpath(theirs)
    return ours == theirs or (not ours.startswith("/") and theirs.endswith("/" + ours))


def difference(ours, long_frames, short_frames, aliases):
    if len(ours) != len(long_frames):
        return "depth"
    for depth, (frame, long, short) in enumerate(zip(ours, long_frames, short_frames)):
        name, source, line = frame
        if not same_file(source, long["FileName"], long["Line"]):
            return "file"
        if line != long["Line"]:
            return "line"
        is_alias = depth == len(ours) - 1 and any(is_part_of(name, alias) for alias in aliases)
        if not is_alias and not same_function(name, long["FunctionName"], short["FunctionName"]):
            return "function"
    return None


def main(symbolize, binary, count, lowest_percent):
    functions = functions_of(binary)
    aliases = collections.defaultdict(list)
    for function in functions:
        aliases[function.start].append(function.name)
    picked = pick_addresses(functions, int(count))
    addresses = [address for address, _ in picked]

    causes = collections.Counter()
    all_ours = our_frames(symbolize, binary, addresses)
    for (address, function), ours, long, short in zip(
            picked, all_ours, their_frames(binary, addresses, "linkage"),
            their_frames(binary, addresses, "short"), strict=True):
        cause = difference(ours, long, short, aliases[function.start])
        causes[cause or "agree"] += 1
        if cause and causes[cause] <= 3:
            theirs = [(frame["FunctionName"], frame["FileName"], frame["Line"]) for frame in long]
            print(f"{address:#x}: another {cause}\n  ours:   {ours}\n  theirs: {theirs}")

    percent = 100 * causes["agree"] / len(addresses)
    inlined = sum(len(frames) > 1 for frames in all_ours)
    print(f"{percent:.2f}% agree; {inlined} with inlined frames; {dict(causes)}")
    return percent < float(lowest_percent)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
