"""Writes the samples that accuracy.py needs beside an export of all-MiniLM-L6-v2. It needs `transformers`.

    python tests/benchmarks/minilm_samples.py MODELS/minilm /usr/share/common-licenses/GPL-3

The calibration text is Python's reference manual, and the test text the second argument.
"""

import random
import sys
import textwrap
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from transformers import AutoTokenizer

TOKENS = 64


def save(path, text, count, tokenizer):
    passages = textwrap.wrap(" ".join(text.split()), 220)
    chosen = random.Random(0).sample(passages, min(count, len(passages)))
    tokens = tokenizer(chosen, padding="max_length", truncation=True, max_length=TOKENS)
    ids, mask = (np.array(tokens[key])[:, None] for key in ("input_ids", "attention_mask"))
    np.savez(path, input_0=ids, input_1=mask)


def main():
    folder = Path(sys.argv[1])
    tokenizer = AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    save(folder / "calibration.npz", " ".join(topics.values()), 100, tokenizer)
    save(folder / "test.npz", Path(sys.argv[2]).read_text("utf-8-sig"), 50, tokenizer)


if __name__ == "__main__":
    main()
