"""Processor time and memory of every CPU stage that reads a corpus, at N and at 10 N pairs.

    python benchmarks/scaling.py train.de train.en --pairs 100000

It fails if either grows faster than the corpus. `first line` is what a resumed training does
before Marian gets text, with a prepared feed; that must not grow, once a corpus fills one window.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from data_stages import make_corpus, make_scores
from stage_folders import as_input, stage_context, usage_of

from translations_taskgraph.stages.aligning.alignment import align
from translations_taskgraph.stages.aligning.shortlist import build_shortlist
from translations_taskgraph.stages.data import (
    adequacy,
    analysis,
    chunking,
    cleaning,
    filtering,
    importing,
    merging,
)
from translations_taskgraph.stages.modelling import nbest
from translations_taskgraph.stages.modelling.feed import prepared_feed
from translations_taskgraph.stages.modelling.feed.feeding import ShuffledCorpus
from translations_taskgraph.stages.modelling.translating import NBEST
from translations_taskgraph.stages.modelling.vocab import build_vocab
from translations_taskgraph.stages.text.blocks import output_paths
from translations_taskgraph.stages.text.corpus import read_lines, write_lines

MOST_GROWTH, MOST_RESUME_GROWTH = 13, 1.5
"""Ten times and once, with room for noise."""


def stages(folder, files, pairs):
    """Yield each stage's name and work. One may read what an earlier one wrote."""
    languages = [file.suffix[1:] for file in files]
    new = partial(stage_context, folder, languages)
    raw, scorer, scored, given, lists = (new() for _ in range(5))
    make_corpus(raw, files, pairs)
    make_scores(scored, pairs)
    adequacy.prepare_scorer(scorer, "builtin")
    corpus = [as_input(raw)]
    given.local_files = {path.name: path for path in output_paths(raw)}
    source = {"importer": "file", "name": "corpus.[LANG].zst"}
    yield "import", partial(importing.import_parallel, given, source)
    mono_given = stage_context(folder, languages[:1])
    mono_given.local_files = given.local_files
    one_side = {"importer": "file", "name": output_paths(raw)[0].name}
    yield "import mono", partial(importing.import_mono, mono_given, one_side, pairs // 2, None)
    yield "analyze", partial(analysis.analyze, new(corpus=corpus))
    yield "clean", partial(cleaning.clean_parallel, new(corpus=corpus), None)
    mono = stage_context(folder, languages[:1], corpus=corpus)
    yield "clean mono", partial(cleaning.clean_mono, mono, "builtin")
    yield "score", partial(adequacy.score_pairs, new(corpus=corpus, scorer=[as_input(scorer)]))
    merged = new(corpora=corpus, scores=[], devset=[])
    yield "merge", partial(merging.merge_parallel, merged, {}, None)
    mono = stage_context(folder, languages[:1], corpora=corpus, parallel=[])
    yield "merge mono", partial(merging.merge_mono, mono, {}, pairs // 2)
    yield "merge devset", partial(merging.merge_devset, new(corpora=corpus), 2000)
    yield "distillation", partial(merging.merge_distillation, new(parallel=corpus, mono=corpus))
    filtered = new(corpus=corpus, scores=[as_input(scored)])
    yield "filter", partial(filtering.drop_worst, filtered, 0.05)
    chunks, vocab, feed = (new(corpus=corpus) for _ in range(3))
    yield "split", partial(chunking.split, chunks, ["src", "trg"], 1)
    yield "join", partial(chunking.join, new(corpus=corpus, translations=corpus), "src")
    targets = read_lines(output_paths(raw)[1])
    write_lines(lists.out / NBEST, ("\t".join(t[n:] for n in range(1, 9)) for t in targets))
    choosing = new(chunks=[as_input(chunks)], nbest=[as_input(lists)])
    yield "extract-best", partial(nbest.extract_best, choosing, 1)
    yield "vocabulary", partial(build_vocab, vocab, size=2000, split=False, sample_size=pairs)
    yield "align", partial(align, new(corpus=corpus))
    yield "shortlist", partial(build_shortlist, new(corpus=corpus, vocab=[as_input(vocab)]))
    yield "feed", partial(prepared_feed.prepare_feed, feed)
    training = new(feed=[as_input(feed)])
    columns = prepared_feed.columns_of(corpus[0], None, languages)
    # A task has the hashes from the manifests, so finding the feed is not timed.
    if any(feed.out.iterdir()) and (blocks := prepared_feed.find_prepared(training, columns)):
        yield "first line", lambda: next(ShuffledCorpus(training, "a", blocks, 1).lines(3 * pairs))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs=2, type=Path, help="a file for each side, named *.<lang>")
    parser.add_argument("--pairs", type=int, default=200_000, help="N, a multiple of 10,000")
    parser.add_argument("--only", nargs="+", metavar="STAGE", help="with those that they read")
    options = parser.parse_args()
    measured = []
    for pairs in (options.pairs, 10 * options.pairs):
        with tempfile.TemporaryDirectory() as folder:
            wanted = stages(folder, options.files, pairs)
            measured.append({n: usage_of(work) for n, work in wanted if n in (options.only or [n])})
    faults = []
    for name, small in measured[0].items():
        large = measured[1][name]
        time, memory = (b / a for a, b in zip(small, large, strict=True))
        print(
            f"{name:13}{small[0]:7.2f} s{large[0]:8.2f} s ({time:4.1f} times)"
            f"{small[1]:7.0f} MB{large[1]:7.0f} MB ({memory:3.1f} times)"
        )
        is_bounded = name == "first line" and options.pairs >= 200_000
        if max(time, memory) > (MOST_RESUME_GROWTH if is_bounded else MOST_GROWTH):
            faults.append(name)
    sys.exit(f"these grow too fast: {', '.join(faults)}" if faults else 0)


if __name__ == "__main__":
    main()
