# The record of every stage, by phase and in pipeline order. `stages.py` describes each field.
# When a function's outputs change, add its next version under `corrections`, with a sentence for users.
#
# A `speed` without a `source` is a guess, and so are `keeps` and `start`. A line has 25 words.
# `disk` assumes that a pair takes 100 bytes compressed, and counts the copies that a task holds.

# A tool with a list in stages/environments/ is installed apart; `tool/package` is a package of that list.
tools:
  bicleaner-ai: "3.6"
  ctranslate2: 4.9.4
  eflomal: 2.0.0
  ftfy: 6.3.1
  fxtranslate: 0.5.0
  monocleaner: 1.7.1
  mtdata: 0.5.1
  opencc: 1.4.2
  opuscleaner: 0.7.1
  opuscleaner/heliport: 1.0.1
  opustrainer: "0.5"
  py3langid: 0.4.0
  pyicu-wheels: 2.15.2
  pymarian: 1.12.42
  sacrebleu: 2.6.0
  sentencepiece: 0.2.3
  tokenizers: 0.23.3
  transformers: 5.27.1
  unbabel-comet: 2.2.7
needs:
  ensemble: {words: teacher-ensemble above 1, met-by: [derived.ensemble]}
  test: {words: a set under datasets.test, met-by: [datasets.test]}
  mono-src: {words: a set under datasets.mono-src, met-by: [datasets.mono-src]}
  mono-trg: {words: a set under datasets.mono-trg, met-by: [datasets.mono-trg]}
  mono: {words: monolingual sets, met-by: [datasets.mono-src, datasets.mono-trg]}
  minimum: {words: a score in experiment.min-teacher-chrf, met-by: [experiment.min-teacher-chrf]}
  threshold: {words: "a training set with a threshold above 0, or experiment.best-pair-per-target"}
  given: {words: finished work under continuation or pretrained-models}
  reverse: {words: an experiment in experiment.backward-from, met-by: [experiment.backward-from]}
  outside: {words: an outside model under pretrained-models}
  outside-teacher: {words: an outside model under pretrained-models.train-teacher}
  outside-backward: {words: an outside model under pretrained-models.train-backwards}
  student: {words: a model in pretrained-models.train-student, met-by: [experiment.pretrained-models.train-student]}
  student-run: {words: an earlier run in pretrained-models.train-student, met-by: [derived.starting-run]}
  weights: {words: a weight other than 1 in experiment.dataset-weights, met-by: [experiment.dataset-weights]}
  large: {words: a corpus that is expected to have 20 million pairs or more}
  bucket: {words: a destination in taskcluster.upload-bucket}
  release: {words: a section release, met-by: [release]}
  baseline: {words: an export in release.baseline, met-by: [release.baseline]}
  publish: {words: a section publish, met-by: [publish]}
rate-sources:
  data-stages: benchmarks/data_stages.py
  scaling: benchmarks/scaling.py
  extract-best: benchmarks/extract_best.py
  laptop: benchmarks/estimates.py
  outside: benchmarks/outside_teacher.py
  bicleaner: mozilla/translations, pull request 1387
  decoding: mozilla/translations, issue 1039, on an RTX 4090
  merging: mozilla/translations, issue 760
  aligning: mozilla/translations, issue 1223
  teacher: mozilla/translations, issue 1282
  student: mozilla/translations, issue 783
phases:
  data:
    dataset:
      title: Import datasets
      runs: [{id: "importing:import_parallel", path: "data.importing:import_parallel",
              first-version: 3, tools-if: {mtdata: source.importer=mtdata, pyicu-wheels: source.augmentation=short, sacrebleu: source.importer=sacrebleu},
              corrections: {4: "A Hugging Face set is read whole, and as its card says. A line break in TMX leaves a space, SGML gives its segments, and other markup is refused. `aug-upper` and `aug-title` write capitals as the language does."}},
             {id: "importing:import_mono", path: "data.importing:import_mono", first-version: 3,
              corrections: {4: "A Hugging Face set is read whole, and as its card says. A line break in TMX leaves a space, SGML gives its segments, and other markup is refused."}}]
      per: set-line
      makes: dataset
      step: Imported
      flows: [Parallel data, Monolingual data, Validation data]
      disk: 300
      speed:
        - {rate: 250_000, when: source.importer=file, source: data-stages}
        - {rate: 50_000} # A download.
    continuation-vocab:
      title: Import the given vocabulary
      runs: [{id: "continuation:import_vocab", path: "data.continuation:import_vocab"}]
      needs: [given]
    continuation-corpus:
      title: Import the given corpora
      runs: [{id: "continuation:import_corpus", path: "data.continuation:import_corpus"}]
      needs: [given]
      makes: given-corpus
      speed: [{rate: 50_000}]
    continuation-alignments:
      title: Import the given alignments
      runs: [{id: "continuation:import_alignments", path: "data.continuation:import_alignments"}]
      needs: [given]
    continuation-model:
      title: Import the given models
      runs: [{id: "pretrained:import_model", path: "modelling.pretrained:import_model"}]
      needs: [given]
      makes: given-model
    continuation-backward:
      title: Take the other direction's student
      runs: [&stand_in {id: "reverse:missing_student", path: "modelling.reverse_student:refuse"}]
      needs: [reverse]
      makes: stand-in
    continuation-student:
      title: Take an earlier run's student
      runs: [*stand_in]
      needs: [student-run]
      makes: stand-in
    check-starting-student:
      title: Check the student to adapt
      runs: [{id: "starting_student:check_student", path: "modelling.starting_student:check_student",
              tools: [pymarian]}]
      short: check-student
      needs: [student]
    corpus-analyze-parallel:
      title: Analyze parallel datasets
      runs: [&analyze {id: "analysis:analyze", path: "data.analysis:analyze"}]
      older: [analyze-corpus]
      short: analyze-parallel
      per: set-line
      speed: &analyzing [{rate: 500_000, source: data-stages}]
    corpus-analyze-mono:
      title: Analyze monolingual datasets
      runs: [*analyze]
      older: [analyze-mono]
      short: analyze-mono
      needs: [mono]
      per: set-line
      speed: *analyzing
    corpus-clean-parallel:
      title: Clean parallel datasets
      runs: [{id: "cleaning:clean_parallel", path: "data.cleaning:clean_parallel",
              tools: [ftfy, opencc, py3langid], tools-if: {opuscleaner: opuscleaner, opuscleaner/heliport: opuscleaner},
              corrections: {2: &keeps_good_text "Cleaning keeps short strings, names, numbers and scripts that it dropped, mends broken encodings and entities, and tells Simplified from Traditional Chinese."}}]
      older: [clean-corpus]
      short: clean-parallel
      per: set-line
      step: Cleaned
      flows: [Parallel data]
      disk: 300
      keeps: 0.9
      speed:
        - {when: opuscleaner, rate: 4600, start: 5, cores: 8, source: data-stages}
        - {rate: 44_000, start: 1, cores: 8, source: scaling}
    corpus-clean-parallel-fetch-bicleaner-model:
      title: Fetch the pair scorer
      runs: [{id: "adequacy:prepare_scorer", path: "data.adequacy:prepare_scorer"}]
      older: [bicleaner-model]
      short: fetch-bicleaner-model
    corpus-clean-parallel-bicleaner-ai:
      title: Score sentence pairs
      runs: [{id: "adequacy:score_pairs", path: "data.adequacy:score_pairs",
              tools-if: {bicleaner-ai: scorer=bicleaner-ai},
              corrections: {2: "Bicleaner AI scores in half precision on a GPU, which is nearly three times as fast. The built-in scorer catches more misaligned pairs in a small dataset."}}]
      older: [bicleaner, bicleaner-ai]
      short: bicleaner-ai
      needs: [threshold]
      per: set-line
      speed:
        - {when: scorer=builtin, rate: 14_000, start: 3, cores: 8, source: scaling}
        - {gpu: true, rate: 768, start: 60, source: bicleaner}
        - {rate: 2, start: 60, cores: 8}
    corpus-clean-mono:
      title: Clean monolingual datasets
      runs: [{id: "cleaning:clean_mono", path: "data.cleaning:clean_mono",
              tools: [ftfy, opencc, py3langid], tools-if: {monocleaner: scorer=monocleaner},
              corrections: {2: *keeps_good_text}}]
      older: [clean-mono]
      short: clean-mono
      needs: [mono]
      per: set-line
      step: Cleaned
      flows: [Monolingual data]
      disk: 300
      keeps: 0.9
      speed:
        - {when: scorer=monocleaner, rate: 2500, start: 10, cores: 8}
        - {rate: 43_000, start: 1, cores: 8, source: scaling}
    corpus-merge-devset:
      title: Merge the validation sets
      makes: devset
      runs: [{id: "merging:merge_devset", path: "data.merging:merge_devset"}]
      older: [merge-devset]
      short: merge-devset
      step: Merged
      flows: [Validation data]
      reads: [corpora]
    outside-model-convert:
      title: Convert the outside model
      runs: [{id: "converting:convert_model", path: "outside.converting:convert_model", tools: [ctranslate2, transformers]}]
      short: convert
      needs: [outside]
      makes: converted-model
      speed: [{start: 60}]
    outside-model-try:
      title: Try the outside model on a few sentences
      runs: [{id: "screening:try_model", path: "data.screening:try_model",
              tools-if: &converted {ctranslate2: "!server", sentencepiece: "!server", tokenizers: "!server"}}]
      short: try
      needs: [outside]
      makes: outside-model
      speed: [{start: 10}]
    corpus-merge-parallel:
      title: Merge the parallel corpus
      runs: [{id: "merging:merge_parallel", path: "data.merging:merge_parallel", tools: [ftfy],
              corrections: {2: "The merge also finds a validation pair in the training data when cleaning has mended it."}}]
      older: [merge-corpus]
      short: merge-parallel
      per: parallel
      step: Merged
      flows: [Parallel data]
      reads: [corpora]
      keeps: 0.85
      speed: &merging [{rate: 63_500, source: merging}]
    corpus-weigh-parallel:
      title: Weigh the training sets
      runs: [{id: "weighing:weigh", path: "data.weighing:weigh"}]
      short: weigh-parallel
      needs: [weights]
      per: parallel
      speed: [{rate: 63_500}]
    check-starting-vocabulary:
      title: Check the student's vocabulary
      runs: [{id: "starting_student:check_vocabulary", path: "modelling.starting_student:check_vocabulary",
              tools: [sentencepiece]}]
      short: check-vocabulary
      needs: [student]
    corpus-merge-mono:
      title: Merge the monolingual corpora
      runs: [{id: "merging:merge_mono", path: "data.merging:merge_mono"}]
      older: [merge-mono]
      short: merge-mono
      needs: [mono]
      per: mono-trg
      step: Merged
      flows: [Monolingual data]
      reads: [corpora]
      keeps: 0.95
      speed: *merging
    build-vocab:
      title: Build the vocabulary
      runs: [&vocab {id: "vocab:build_vocab", path: "modelling.vocab:build_vocab", tools: [sentencepiece],
              corrections: {2: "Digits and common punctuation always have pieces in the vocabulary."}}]
      older: [train-vocab]
      speed: &vocabulary [{up-to: 1_000_000, rate: 18_000, start: 0.5, source: scaling}, {rate: 3000}]
  back-translation:
    feed-parallel:
      title: Prepare the backward model's feed
      runs: [&feed {id: "prepared_feed:prepare_feed", path: "modelling.feed.prepared_feed:prepare_feed"}]
      needs: [large]
      per: parallel
      speed: [{rate: 470_000, source: scaling}]
    backtranslations-train-backwards-model:
      title: Train the backward model
      runs: [{id: "training:train_backward", path: "modelling.training:train_backward",
              tools: [pymarian], tracking: training,
              corrections: &rounds {2: "The end of a round of 30 million lines no longer counts towards `early-stopping`. Augmentation writes capitals as the language does, such as Turkish İ."}}]
      older: [train-backwards]
      short: train-backwards-model
      trains: backward
      learns: {words: 7.0e+9, parameters: 45.0e+6} # A guess: 36 hours.
      speed:
        - {gpu: true, rate: 15_000, parameters: 45.0e+6, batch: 300, start: 120}
        - &cpu_training {rate: 11_000, parameters: 350_000, cores: 4, start: 2, source: laptop}
    evaluate-backwards:
      title: Evaluate the backward model
      runs: [&evaluate {id: "evaluation:evaluate", path: "judging.evaluation:evaluate",
              tools: [pymarian, sacrebleu], tools-if: {unbabel-comet: comet}, tracking: scores,
              corrections: {2: "Scores have 95% intervals, and chrF++ is among them. BLEU's tokenizer follows the script, so every Chinese language gets a score."}},
             &evaluate_outside {id: "outside:evaluate", path: "judging.outside:evaluate",
              tools: [sacrebleu], tools-if: {<<: *converted, unbabel-comet: comet}, tracking: scores}]
      short: backwards
      needs: [test]
      evaluates: backward
      reads: [test]
      speed: &decoding
        - &serving {when: server, rate: 1} # For each request in flight.
        - &gpu_decoding {gpu: true, rate: 640, parameters: 210.0e+6, beam: 8, start: 30, source: decoding}
        - &cpu_decoding {rate: 400, parameters: 350_000, beam: 2, cores: 32, start: 1, source: laptop}
    backtranslations-mono-trg-chunk:
      title: Split the target text
      makes: chunks
      runs: [&split {id: "chunking:split", path: "data.chunking:split"}]
      short: chunk
      needs: [mono-trg]
      per: mono-trg
      disk: 200
      speed: &copying [{rate: 500_000, source: data-stages}]
    backtranslations-mono-trg-translate:
      title: Back-translate the target text
      runs: [&translate_chunk {id: "translating:translate_chunk", path: "modelling.translating:translate_chunk",
              tools: [pymarian], tools-if: {ctranslate2: decoder=ctranslate2, sentencepiece: decoder=ctranslate2}}]
      older: [translate-mono-trg]
      short: translate
      needs: [mono-trg]
      per: mono-trg
      reads: [chunks]
      speed: *decoding
    backtranslations-mono-trg-dechunk-translations:
      title: Join the back-translations
      runs: [&join {id: "chunking:join", path: "data.chunking:join"}]
      older: [collect-mono-trg]
      short: dechunk-translations
      needs: [mono-trg]
      per: mono-trg
      speed: *copying
      disk: 200
    backtranslations-outside-translate:
      title: Back-translate with the outside model
      runs: [&translate_outside {id: "outside:translate_chunk", path: "outside.translating:translate_chunk", tools-if: *converted}]
      short: outside-translate
      needs: [mono-trg, outside-backward]
      per: mono-trg
      reads: [chunks]
      speed: &outside
        - *serving
        # A line takes 150 GFLOP, and a V100 is taken to reach half its peak in single precision.
        - {gpu: true, rate: 50, parameters: 3.0e+9, beam: 1, start: 30}
        - {rate: 34, parameters: 60.0e+6, beam: 1, cores: 32, start: 2, source: outside}
    backtranslations-outside-screen:
      title: Drop the outside model's bad back-translations
      runs: [&screen {id: "screening:screen", path: "data.screening:screen", tools: [ftfy, opencc, py3langid, pyicu-wheels]}]
      short: outside-screen
      needs: [mono-trg, outside-backward]
      per: mono-trg
      keeps: 0.95
      speed: &screening [{rate: 10_000, start: 1.5, cores: 32}]
  teacher:
    corpus-align-parallel:
      title: Align the parallel corpus
      runs: [&align {id: "alignment:align", path: "aligning.alignment:align", tools: [eflomal, pyicu-wheels]}]
      older: [alignments-original]
      short: align-parallel
      per: parallel
      speed: &aligning
        - {up-to: 1_000_000, power: 0.5, rate: 7500, cores: 2, source: scaling} # eflomal makes fewer passes over more text.
        - {rate: 2000, source: aligning}
    corpus-align-backtranslations:
      title: Align the back-translations
      runs: [*align]
      older: [alignments-backtranslated]
      short: align-backtranslations
      needs: [mono-trg]
      per: mono-trg
      speed: *aligning
    feed-aligned-parallel:
      title: Prepare the teacher's feed of original text
      runs: [*feed]
      needs: [large]
      per: parallel
      speed: &feeding [{rate: 120_000}]
    feed-backtranslations:
      title: Prepare the teacher's feed of back-translations
      runs: [*feed]
      needs: [mono-trg, large]
      per: mono-trg
      speed: *feeding
    train-teacher-model:
      title: Train the teacher
      runs: [{id: "training:train_teacher", path: "modelling.training:train_teacher",
              tools: [pymarian], tools-if: {opustrainer: modifiers}, tracking: training,
              corrections: *rounds}]
      older: [train-teacher]
      trains: teacher
      reads: [original, backtranslated]
      learns: {words: 60.0e+9, parameters: 210.0e+6} # Mozilla's longest take 9 days.
      speed:
        - {gpu: true, when: options.fp16, rate: 32_500, parameters: 210.0e+6, batch: 220, start: 120, source: teacher}
        - {gpu: true, rate: 20_000, parameters: 210.0e+6, batch: 220, start: 120, source: teacher}
        - *cpu_training
    evaluate-teacher:
      title: Evaluate the teacher
      runs: [*evaluate, *evaluate_outside]
      short: teacher
      needs: [test]
      evaluates: teacher
      reads: [test]
      speed: *decoding
    evaluate-teacher-ensemble:
      title: Evaluate the ensemble
      runs: [*evaluate]
      short: teacher-ensemble
      needs: [ensemble, test]
      evaluates: ensemble
      reads: [test]
      speed: *decoding
    teacher-quality-gate:
      title: Check the teacher's quality
      runs: [{id: "gate:check_teacher", path: "judging.gate:check_teacher"}]
      needs: [minimum, test]
  distillation:
    distillation-parallel-src-chunk:
      title: Split the parallel corpus
      makes: chunks
      runs: [*split]
      older: [split-corpus]
      short: chunk
      per: parallel
      speed: *copying
      disk: 200
    distillation-parallel-src-translate:
      title: Translate the parallel corpus
      runs: [*translate_chunk]
      older: [translate-corpus]
      short: translate
      per: parallel
      reads: [chunks]
      speed: &distilling
        - {<<: *gpu_decoding, when: decoder=ctranslate2, rate: 1600}
        - *gpu_decoding
        - *cpu_decoding
    distillation-parallel-src-extract-best:
      title: Pick the best translations
      runs: [{id: "nbest:extract_best", path: "modelling.nbest:extract_best", tools: [sacrebleu]}]
      older: [extract-best]
      short: extract-best
      per: parallel
      reads: [chunks]
      speed: [{rate: 2900, cores: 8, source: extract-best}]
    distillation-parallel-src-dechunk-translations:
      title: Join the parallel corpus's translations
      runs: [*join]
      older: [collect-corpus]
      short: dechunk-translations
      per: parallel
      speed: *copying
      disk: 200
    distillation-mono-src-chunk:
      title: Split the source text
      makes: chunks
      runs: [*split]
      short: chunk
      needs: [mono-src]
      per: mono-src
      speed: *copying
      disk: 200
    distillation-mono-src-translate:
      title: Translate the source text
      runs: [*translate_chunk]
      older: [translate-mono-src]
      short: translate
      needs: [mono-src]
      per: mono-src
      reads: [chunks]
      speed: *distilling
    distillation-mono-src-dechunk-translations:
      title: Join the source text's translations
      runs: [*join]
      older: [collect-mono-src]
      short: dechunk-translations
      needs: [mono-src]
      per: mono-src
      speed: *copying
      disk: 200
    distillation-outside-translate:
      title: Translate with the outside teacher
      runs: [*translate_outside]
      short: translate
      needs: [outside-teacher]
      reads: [chunks]
      speed: *outside
    distillation-outside-screen:
      title: Drop the outside teacher's bad translations
      runs: [*screen]
      short: screen
      needs: [outside-teacher]
      step: Screened
      flows: [Distillation data]
      keeps: 0.95
      speed: *screening
    corpus-merge-distillation:
      title: Merge the distillation corpus
      runs: [{id: "merging:merge_distillation", path: "data.merging:merge_distillation"}]
      older: [merge-translated]
      short: merge-distillation
      per: distilled
      step: Merged
      flows: [Distillation data]
      reads: [parallel, mono, original]
      speed: *merging
    distillation-parallel-src-translations-score:
      title: Score the translations
      runs: [{id: "scoring:score_translations", path: "modelling.scoring:score_translations",
              tools: [pymarian]}]
      older: [score]
      short: translations-score
      per: distilled
      speed:
        - {gpu: true, rate: 2500, parameters: 45.0e+6, start: 30}
        - {rate: 1000, parameters: 350_000, cores: 32, start: 1, source: laptop}
    distillation-outside-score:
      title: Score the translations with the outside model
      runs: [{id: "outside:score_translations", path: "outside.translating:score_translations",
              tools: [ctranslate2, sentencepiece, tokenizers]}]
      short: outside-score
      needs: [outside-backward]
      per: distilled
      speed: [{gpu: true, rate: 50, parameters: 3.0e+9, start: 30}, {rate: 40, parameters: 60.0e+6, cores: 32, start: 2}]
    distillation-corpus-final-filtering:
      title: Drop the worst translations
      runs: [{id: "filtering:drop_worst", path: "data.filtering:drop_worst"}]
      older: [cefilter]
      short: final-filtering
      per: distilled
      step: Filtered
      flows: [Distillation data]
      disk: 300
      keeps: 0.95
      speed: [{rate: 430_000, source: data-stages}]
    distillation-corpus-build-vocab:
      title: Build the vocabulary from the student's corpus
      runs: [*vocab]
      short: build-vocab
      needs: [outside-teacher]
      speed: *vocabulary
    corpus-align-distillation:
      title: Align the distillation corpus
      runs: [*align]
      older: [alignments-student]
      short: align-distillation
      per: distilled
      speed: *aligning
    distillation-corpus-build-shortlist:
      title: Build the shortlist
      runs: [{id: "shortlist:build_shortlist", path: "aligning.shortlist:build_shortlist",
              tools: [eflomal, sentencepiece]}]
      older: [shortlist]
      short: build-shortlist
      per: distilled
      speed:
        - {up-to: 1_000_000, power: 0.5, rate: 5800, cores: 2, source: scaling}
        - {rate: 4000}
  student:
    evaluate-starting-student:
      title: Evaluate the student to adapt
      runs: [*evaluate]
      short: starting-student
      needs: [student, test]
      evaluates: starting student
      reads: [test]
      speed: *decoding
    feed-distillation:
      title: Prepare the student's feed
      runs: [*feed]
      needs: [large]
      per: distilled
      speed: *feeding
    distillation-student-model-train:
      title: Train the student
      runs: [{id: "training:train_student", path: "modelling.training:train_student",
              tools: [pymarian, sentencepiece], tools-if: {opustrainer: modifiers}, tracking: training,
              corrections: *rounds}]
      older: [train-student]
      short: train
      trains: student
      learns: {words: 16.0e+9, parameters: 30.0e+6} # Mozilla's take 66 hours or more.
      speed:
        - &gpu_student {gpu: true, rate: 19_750, parameters: 30.0e+6, batch: 440, start: 120, source: student}
        - {<<: *cpu_training, rate: 9000}
    evaluate-student:
      title: Evaluate the student
      runs: [*evaluate]
      short: student
      needs: [test]
      evaluates: student
      reads: [test]
      speed: *decoding
    distillation-student-model-finetune:
      title: Fine-tune the student
      runs: [{id: "training:finetune_student", path: "modelling.training:finetune_student",
              tools: [pymarian, sentencepiece], tools-if: {opustrainer: modifiers}, tracking: training,
              corrections: *rounds}]
      older: [finetune-student]
      short: finetune
      trains: fine-tuned student
      learns: {words: 1.7e+9, parameters: 30.0e+6} # A guess: 12 hours.
      speed:
        - *gpu_student
        - {<<: *cpu_training, rate: 7500}
    evaluate-finetuned-student:
      title: Evaluate the fine-tuned student
      runs: [*evaluate]
      short: finetuned-student
      needs: [test]
      evaluates: fine-tuned student
      reads: [test]
      speed: *decoding
    distillation-student-model-quantize:
      title: Quantize the student
      runs: [{id: "quantization:quantize", path: "modelling.quantization:quantize",
              first-version: 2, tools: [fxtranslate, sacrebleu, sentencepiece],
              corrections: {3: "Digits and rare characters are written as Marian writes them, not as byte pieces. BLEU's tokenizer follows the script, so every Chinese language gets a score."}}]
      older: [quantize]
      short: quantize
      reads: [devset]
      speed: &engine [{rate: 500, parameters: 500_000, start: 1, source: laptop}]
    evaluate-quantized:
      title: Evaluate the quantized student
      runs: [{id: "evaluation:evaluate_quantized", path: "judging.evaluation:evaluate_quantized",
              tools: [fxtranslate, sacrebleu], tools-if: {unbabel-comet: comet}, tracking: scores,
              corrections: {2: "Digits and rare characters are written as Marian writes them, not as byte pieces. Scores have 95% intervals, and chrF++ is among them. BLEU's tokenizer follows the script, so every Chinese language gets a score."}}]
      short: quantized
      needs: [test]
      evaluates: quantized
      reads: [test]
      speed: *engine
    compare-with-start:
      title: Compare with the student that was adapted
      runs: [{id: "comparison:compare_with_start", path: "judging.comparison:compare_with_start"}]
      short: compare
      needs: [student, test]
      makes: comparison
  release:
    export:
      title: Export the model
      runs: [{id: "export:export", path: "delivery.export:export", first-version: 2}]
      makes: export
    check-behaviour:
      title: Check the export's behaviour
      runs: [{id: "behaviour:check_export", path: "judging.behaviour:check_export",
              tools: [fxtranslate, pyicu-wheels, sacrebleu]}]
      short: behaviour
      makes: checked-export
      speed: [{start: 2}]
    release-baseline:
      title: Score the baseline
      runs: [{id: "release:score_baseline", path: "delivery.release:score_baseline",
              tools: [fxtranslate, sacrebleu]}]
      short: baseline
      needs: [baseline]
    release-gate:
      title: Decide whether the model may ship
      runs: [{id: "release:check_release", path: "delivery.release:check_release"}]
      short: gate
      needs: [release]
      makes: verdict
    archive:
      title: Archive the results
      runs: [{id: "archiving:archive", path: "delivery.archiving:archive",
              corrections: {2: "The archive also keeps the student, so that it can be adapted later."}}]
      needs: [bucket]
      makes: archive
      secret: upload-bucket
    publish-repack:
      title: Repack the model for SageMaker
      runs: [{id: "publishing:repack", path: "delivery.publishing:repack",
              corrections: &server {2: "The server writes digits and rare characters as Marian does, not as byte pieces."}},
             {id: "publishing:repack_chained", path: "delivery.publishing:repack_chained",
              tools: [fxtranslate], corrections: *server}]
      needs: [publish]
      makes: servable
      secret: upload-bucket
    publish:
      title: Publish the model
      runs: [{id: "publishing:register", path: "delivery.publishing:register"},
             {id: "publishing:create_model", path: "delivery.publishing:create_model"}]
      needs: [publish]
      makes: published
      secret: upload-bucket
    all-pipeline:
      title: Summarize the run
      runs: [&summarize {id: "summary:summarize", path: "delivery.summary:summarize"}]
      makes: summary
    all-pr-pipeline:
      title: Summarize the run without publishing
      runs: [*summarize]
      makes: summary
      untracked-target: true
