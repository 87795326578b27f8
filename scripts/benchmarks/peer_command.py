"""What a user of pyfim or rusket would write: `peer_command.py PEER FILE MIN_COUNT JOB OUTPUT`.

It reads a FIMI file, and writes the itemsets in that form or, for the job `counted`, their number.
"""

import sys
from pathlib import Path


def baskets_of(path: Path):
    with path.open() as file:
        return [line.split() for line in file]


def with_pyfim(path: Path, min_count: int, job: str):
    import fim

    baskets = [*baskets_of(path), []]  # or it omits the itemsets that every basket holds
    options = {"supp": -min_count, "target": "closed" if job == "closed" else "frequent"}
    if job == "counted":
        return int(sum(fim.fpgrowth(baskets, report="#", **options).values()))
    return fim.fpgrowth(baskets, report="a", **options)


def rusket_itemsets(path: Path, min_count: int, job: str):
    """Their frame, and the number of baskets."""
    import numpy as np
    import pyarrow.compute as pc
    import rusket
    from pyarrow import csv
    from scipy.sparse import csr_matrix

    lines = csv.read_csv(path, csv.ReadOptions(column_names=["line"]))["line"].combine_chunks()
    baskets = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines.cast("string")))
    items = baskets.values.dictionary_encode()
    entries = np.ones(len(items), bool), items.indices.to_numpy(), baskets.offsets.to_numpy()
    matrix, labels = csr_matrix(entries).sorted_indices(), items.dictionary.to_pylist()
    support = (min_count - 0.5) / len(lines)  # it rounds the count up
    miner = rusket.LCM if job == "closed" else rusket.FPGrowth
    return miner(matrix, item_names=labels, min_support=support).mine(), len(lines)


def with_rusket(path: Path, min_count: int, job: str):
    found, baskets = rusket_itemsets(path, min_count, job)
    if job == "counted":
        return len(found)
    counts = (found["support"] * baskets).round().astype(int).tolist()
    return zip(found["itemsets"].array.__arrow_array__().to_pylist(), counts, strict=True)


if __name__ == "__main__":
    peer, source, min_count, job, output = sys.argv[1:]
    miner = {"pyfim": with_pyfim, "rusket": with_rusket}[peer]
    found = miner(Path(source), int(min_count), job)
    with Path(output).open("w") as file:
        if job == "counted":
            file.write(f"total,{found}\n")
        else:
            file.writelines(f"{' '.join(items)} ({count})\n" for items, count in found)
