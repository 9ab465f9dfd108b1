"""Every key of the training config. The JSON schema and the reference page come from here.

A key without a default here takes the preset's (`presets/*.yml`).
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct, field

from translations_taskgraph.config import limits


def doc(text: str, means: str | None = None) -> Meta:
    """Describe a key. `means` names a kind of value that has checks and spellings of its own."""
    return Meta(description=text, extra={"means": means} if means else None)


HUB_MODEL_PATTERN = r"^\w[\w.-]*/\w[\w.-]*$"
TASK_ID_PATTERN = "^[A-Za-z0-9_-]{8}[Q-T][A-Za-z0-9_-][CGKOSWaeimquy26-][A-Za-z0-9_-]{10}[AQgw]$"

TaskId = Annotated[str, Meta(pattern=TASK_ID_PATTERN, extra={"means": "task-id"})]
Stage = Annotated[str, Meta(extra={"means": "stage"})]
Location = Annotated[str, Meta(min_length=1, extra={"means": "location"})]
Count = Annotated[int, Meta(ge=1, le=10**12)]
Threshold = Annotated[float, Meta(ge=0, le=1)]
DocScore = Annotated[float, Meta(ge=0, le=10)]
Names = tuple[str, ...]
MarianOptions = Mapping[str, Any]
Metric = Literal[
    "chrf", "ce-mean-words", "bleu-detok", "bleu", "bleu-segmented", "cross-entropy", "perplexity"
]


class Section(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    pass


class MonoCaps(Section, frozen=True, kw_only=True):
    total: Annotated[Count, doc("Sentences kept from all datasets together.")]
    per_dataset: Annotated[Count, doc("Sentences taken from one dataset.")]


class Thresholds(Section, frozen=True, kw_only=True):
    default_threshold: Annotated[
        Threshold, doc("Lines that score less are dropped; 0 skips scoring.")
    ] = 0.0
    dataset_thresholds: Annotated[
        Mapping[str, Threshold], doc("Thresholds of single datasets, by name.")
    ] = {}


class Bicleaner(Thresholds, frozen=True, kw_only=True):
    scorer: Annotated[Literal["bicleaner-ai", "builtin"], doc("What scores sentence pairs.")]


class Monocleaner(Section, frozen=True, kw_only=True):
    scorer: Annotated[Literal["monocleaner", "builtin"], doc("What scores fluency.")]
    mono_src: Annotated[Thresholds, doc("Thresholds for source text.")] = Thresholds()
    mono_trg: Annotated[Thresholds, doc("Thresholds for target text.")] = Thresholds()


class HpltScores(Section, frozen=True, kw_only=True):
    mono_src: Annotated[DocScore, doc("For source text.")] = 7.0
    mono_trg: Annotated[DocScore, doc("For target text.")] = 9.0


class TokenPrices(Section, frozen=True, kw_only=True):
    input: Annotated[float, Meta(ge=0), doc("Dollars for a million tokens of prompts.")]
    output: Annotated[float, Meta(ge=0), doc("Dollars for a million tokens of replies.")]


class PretrainedModel(Section, frozen=True, kw_only=True):
    urls: Annotated[
        tuple[Location, ...],
        doc("Each model's folder (a URL or a path), `hf:org/model[@revision]`, or a server's URL."),
    ]
    mode: Annotated[
        Literal["use", "init", "continue"],
        doc("Take it as it is, start a new training from its weights, or resume its checkpoint."),
    ] = "use"
    type: Annotated[
        Literal["default", "opusmt", "huggingface", "openai"],
        doc(
            "A model of this pipeline, an OPUS-MT release, or an [outside model]"
            "(outside-teachers.md): one of transformers, or a server with OpenAI's chat API."
        ),
    ] = "default"
    prompt: Annotated[
        str | None, doc("What an outside model is given, with `{text}` for the sentence.")
    ] = None
    max_dropped: Annotated[
        Threshold | None, doc("Stop if a larger share of its replies is unusable; 0.5 if not set.")
    ] = None
    parallel_data: Annotated[
        Literal["both", "translated", "original"] | None,
        doc("Whose translations of `datasets.train` an outside teacher's student reads; `both`."),
    ] = None
    backward_model: Annotated[
        bool | None, doc("Train one, to drop the worst of an outside teacher's translations.")
    ] = None
    parameters: Annotated[Count | None, doc("Its size, for the plan (`huggingface`).")] = None
    model: Annotated[str | None, doc("Its name on the server (`openai`).")] = None
    request: Annotated[
        Mapping[str, Any] | None, doc("More fields of each request, such as `seed`.", "json")
    ] = None
    concurrency: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | None,
        doc("The most requests that one task has in flight; 8 if not set."),
    ] = None
    token_variable: Annotated[
        str | None, doc("The variable that holds the server's token; `OPENAI_API_KEY` if not set.")
    ] = None
    price: Annotated[TokenPrices | None, doc("What the server charges, for the plan.")] = None


class PretrainedStudent(Section, frozen=True, kw_only=True):
    urls: Annotated[
        tuple[Location, ...],
        doc("Its folder, as one URL or path, or its run, as `run:ID` or `run:EXPERIMENT`."),
    ]
    mode: Annotated[
        Literal["init", "continue"],
        doc("Start a new training from its weights, or resume its checkpoint."),
    ] = "init"


class PretrainedModels(Section, frozen=True, kw_only=True):
    train_teacher: Annotated[PretrainedModel | None, doc("Teachers: one URL for each.")] = None
    train_backwards: Annotated[PretrainedModel | None, doc("The backward model: one URL.")] = None
    train_student: Annotated[
        PretrainedStudent | None, doc("A student to adapt to `datasets.train`, without a teacher.")
    ] = None


class Experiment(Section, frozen=True, kw_only=True):
    name: Annotated[str, Meta(min_length=1, max_length=200), doc("Names the run for people.")]
    src: Annotated[str, doc("The source language: `de`, `no`, `zh_hant`, `sr-Cyrl`.", "language")]
    trg: Annotated[str, doc("The target language.", "language")]
    preset: Annotated[
        Literal["production", "workstation", "laptop"],
        doc("The defaults for everything else, model sizes included. `laptop` uses no GPU."),
    ] = "production"
    teacher_ensemble: Annotated[
        int, Meta(ge=1, le=limits.TEACHERS), doc("How many teachers translate together.")
    ]
    teacher_mode: Annotated[
        Literal["one-stage", "two-stage"],
        doc("Mix in back-translations throughout, or only for two passes over them."),
    ] = "two-stage"
    min_teacher_chrf: Annotated[
        Annotated[float, Meta(ge=0, le=100)] | None,
        doc("Stop before distillation if the teacher's mean chrF on the test sets is lower."),
    ] = None
    comet_model: Annotated[
        Annotated[str, Meta(pattern=HUB_MODEL_PATTERN)] | None,
        doc("Also score each model with this COMET model, such as `Unbabel/wmt22-comet-da`."),
    ] = None
    teacher_decoder: Annotated[
        Literal["marian", "ctranslate2"], doc("What translates with the teacher.")
    ] = "marian"
    student_model: Annotated[
        Literal["tiny", "base", "base-memory"], doc("The shape of the student.")
    ] = "tiny"
    best_model: Annotated[Metric, doc("The validation metric that picks the model.")] = "chrf"
    mono_max_sentences_src: Annotated[MonoCaps, doc("Caps on monolingual source text.", "caps")]
    mono_max_sentences_trg: Annotated[MonoCaps, doc("Caps on monolingual target text.", "caps")]
    corpus_max_sentences: Annotated[Count | None, doc("A cap on the parallel corpus.")] = None
    dev_max_sentences: Annotated[Count | None, doc("A cap on the validation set.")] = None
    spm_sample_size: Annotated[Count, doc("Sentences that SentencePiece learns from.")]
    spm_vocab_size: Annotated[
        int,
        Meta(ge=32, le=1_000_000),
        doc(
            "Pieces in a vocabulary; a multiple of 8. `laptop` has 4,000 for two scripts, and "
            "8,000 with Chinese, Japanese or Korean."
        ),
    ]
    spm_vocab_split: Annotated[
        bool,
        doc(
            "A vocabulary for each language. It is the default with Chinese, Japanese or Korean, "
            "unless both sides use Chinese characters."
        ),
    ] = False
    spm_norm_rule: Annotated[
        Literal["nmt_nfc", "nmt_nfkc", "nfkc", "nmt_nfkc_cf", "nfkc_cf", "identity"],
        doc("Normalisation. `nmt_nfc` leaves cleaned text as it is; the rest are SentencePiece's."),
    ] = "nmt_nfc"
    use_opuscleaner: Annotated[bool, doc("Clean with OpusCleaner instead of our own rules.")]
    opuscleaner_mode: Annotated[
        Literal["defaults", "custom"],
        doc("With `custom`, a dataset's own `*.filters.json` is used where it has one."),
    ] = "defaults"
    opuscleaner_filters: Annotated[
        Mapping[str, str],
        doc("For `custom`: a filter file's text, by dataset. Those in `filters/` are read in."),
    ] = {}
    bicleaner: Annotated[Bicleaner, doc("Scoring of the training sets' pairs.")]
    best_pair_per_target: Annotated[
        bool, doc("Score every training set, and keep only the best pair for each target sentence.")
    ] = False
    trusted_datasets: Annotated[
        Names, doc("Training or monolingual sets that are normalised, but not filtered or scored.")
    ] = ()
    dataset_weights: Annotated[
        Mapping[str, Annotated[float, Meta(ge=0.0001, le=1000)]] | None,
        doc("How often a teacher or an adapted student sees a training set's pairs in one pass."),
    ] = None
    monocleaner: Annotated[Monocleaner, doc("Scoring of monolingual text.")]
    hplt_min_doc_score: Annotated[
        HpltScores, doc("HPLT documents that score less are left out.")
    ] = HpltScores()
    pretrained_models: Annotated[PretrainedModels, doc("Models that were trained elsewhere.")] = (
        PretrainedModels()
    )
    backward_from: Annotated[
        Annotated[str, Meta(min_length=1, max_length=200)] | None,
        doc("An experiment or run in the other direction, whose student is the backward model."),
    ] = None
    archive_corpora: Annotated[bool, doc("Archive the aligned corpora too.")] = False


class GivenVocab(Section, frozen=True, kw_only=True):
    src: Annotated[Location, doc("The source's SentencePiece model: a URL or a path.")]
    trg: Annotated[Location, doc("The target's; the same one if it is joint.")]


class GivenCorpus(Section, frozen=True, kw_only=True):
    src: Annotated[Location, doc("The source side: a URL or a path.")]
    trg: Annotated[Location, doc("The target side.")]
    tok_src: Annotated[Location | None, doc("The source's words, as aligned.")] = None
    tok_trg: Annotated[Location | None, doc("The target's words, as aligned.")] = None
    alignments: Annotated[Location | None, doc("Word alignments, in Pharaoh format.")] = None


class GivenCorpora(Section, frozen=True, kw_only=True):
    parallel: Annotated[GivenCorpus | None, doc("Replaces the merged parallel corpus.")] = None
    backtranslations: Annotated[GivenCorpus | None, doc("Replaces back-translation.")] = None
    distillation: Annotated[
        GivenCorpus | None, doc("Replaces the student's corpus, and so the teacher.")
    ] = None


class Continuation(Section, frozen=True, kw_only=True):
    vocab: Annotated[GivenVocab | None, doc("Replaces the vocabulary.")] = None
    corpora: Annotated[GivenCorpora, doc("Finished corpora.")] = GivenCorpora()


class MarianArgs(Section, frozen=True, kw_only=True):
    training_backward: Annotated[MarianOptions, doc("Training the backward model.", "train")]
    training_teacher: Annotated[MarianOptions, doc("Training a teacher.", "train")]
    training_student: Annotated[MarianOptions, doc("Training the student.", "train")]
    training_student_finetuned: Annotated[MarianOptions, doc("Finetuning it.", "train")]
    decoding_backward: Annotated[MarianOptions, doc("Back-translating.", "decode")]
    decoding_teacher: Annotated[MarianOptions, doc("Translating with the teachers.", "decode")]


class Datasets(Section, frozen=True, kw_only=True):
    train: Annotated[Names, doc("Parallel sets to learn from.")] = ()
    devtest: Annotated[Names, doc("Parallel sets to validate on.")] = ()
    test: Annotated[
        Names, Meta(max_length=limits.TEST_SETS), doc("Parallel sets to score on.")
    ] = ()
    mono_src: Annotated[Names, doc("Source text for the teacher to translate.")] = ()
    mono_trg: Annotated[Names, doc("Target text to back-translate.")] = ()


class Taskcluster(Section, frozen=True, kw_only=True):
    split_chunks: Annotated[
        int,
        Meta(ge=1, le=limits.CHUNKS),
        doc("How many tasks share a corpus's translation, and the most that share other work."),
    ]
    worker_classes: Annotated[
        Mapping[str, Literal["gcp-spot", "gcp-standard"]],
        doc("The class of worker, for `default` and for any stage."),
    ]
    gpu_types: Annotated[
        Mapping[str, Literal["v100", "l4", "a100", "h100"]],
        doc("The type of GPU, for `default` and for any stage. A change repeats no finished work."),
    ] = {}
    upload_bucket: Annotated[
        str | None, doc("Where results are archived: a URL, an absolute path or a site's name.")
    ] = None


class RetryPolicy(Section, frozen=True, kw_only=True):
    errors: Annotated[
        tuple[
            Literal[
                "throttling", "service-fault", "capacity", "job-internal-error", "resource-limit"
            ],
            ...,
        ],
        doc("What it is for. The last three happen only to jobs, and so only to `repack`."),
    ]
    attempts: Annotated[int, Meta(ge=1, le=40), doc("In all, the first included.")] = 5
    interval_seconds: Annotated[float, Meta(ge=0, le=3600), doc("Before the second.")] = 1.0
    backoff: Annotated[float, Meta(ge=1, le=10), doc("Multiplies each later wait.")] = 2.0


class Step(Section, frozen=True, kw_only=True):
    retry: Annotated[tuple[RetryPolicy, ...], doc("Replaces `publish.retry` for this step.")] = ()


AwsName = Annotated[
    str, Meta(extra_json_schema={"pattern": "^[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?$"})
]


class Register(Step, frozen=True, kw_only=True):
    group: Annotated[
        AwsName, Meta(max_length=63), doc("The model package group; it is created if need be.")
    ]
    approval_status: Annotated[
        Literal["PendingManualApproval", "Approved", "Rejected"], doc("Of the new version.")
    ] = "PendingManualApproval"
    description: Annotated[
        Annotated[str, Meta(max_length=1024)] | None, doc("Of the new version.")
    ] = None


class CreateModel(Step, frozen=True, kw_only=True):
    name: Annotated[
        AwsName, Meta(max_length=42), doc("Starts the model's name; a hash of its content ends it.")
    ]


class Publish(Section, frozen=True, kw_only=True):
    register: Annotated[Register | None, doc("Add a version to the model registry.")] = None
    create_model: Annotated[CreateModel | None, doc("Or else, create a model.")] = None
    before: Annotated[
        tuple[Location, ...], doc("Models that translate first: exports or their `.tar.gz`.")
    ] = ()
    after: Annotated[tuple[Location, ...], doc("Models that translate this one's output.")] = ()
    repack: Annotated[Step, doc("Packing each model with the inference server.")] = Step()
    retry: Annotated[tuple[RetryPolicy, ...], doc("Retry policies for all steps.")] = ()


class Estimates(Section, frozen=True, kw_only=True):
    lines: Annotated[
        Mapping[str, Count],
        doc("The size of a dataset, by name. Large work is spread over tasks; no key changes."),
    ] = {}


Score = Annotated[float, Meta(ge=0, le=100)]


class Release(Section, frozen=True, kw_only=True):
    min_chrf: Annotated[Score | None, doc("The quantized model's, on each test set.")] = None
    min_bleu: Annotated[Score | None, doc("The quantized model's, on each test set.")] = None
    min_comet: Annotated[Score | None, doc("The same; it needs `experiment.comet-model`.")] = None
    baseline: Annotated[
        Location | None, doc("An export, or its `.tar.gz`, to score on the same test sets.")
    ] = None
    max_chrf_drop: Annotated[
        Score | None, doc("Below the baseline, on any test set. Without this, no drop is allowed.")
    ] = None
    min_checks: Annotated[
        Mapping[str, Threshold], doc("The share of cases to pass, by the name of a check.")
    ] = {}
    max_size_mb: Annotated[
        Annotated[float, Meta(ge=0)] | None, doc("Of the export's packed files, in 10⁶ bytes.")
    ] = None


class TrialSize(Section, frozen=True, kw_only=True):
    lines: Annotated[
        int, Meta(ge=10, le=10**6), doc("The lines that a trial takes of each dataset.")
    ] = 5000
    updates: Annotated[
        int, Meta(ge=2, le=10**5), doc("The updates that each of its trainings makes.")
    ] = 100


class Settings(Section, frozen=True, kw_only=True):
    target_stage: Annotated[Stage, doc("Run this stage and all that it needs.")] = "all-pipeline"
    start_stage: Annotated[
        Stage | None, doc("Run from this stage on; take the rest from `previous_group_ids`.")
    ] = None
    start_task_prefix: Annotated[
        str | None, doc("As `start-stage`, for the tasks whose labels start so.")
    ] = None
    previous_group_ids: Annotated[
        tuple[TaskId, ...], Meta(max_length=100), doc("Earlier runs to take tasks from; later win.")
    ] = field(default=(), name="previous_group_ids")
    existing_tasks: Annotated[
        Mapping[str, TaskId], doc("Tasks to take, by label; overrides the groups.")
    ] = field(default={}, name="existing_tasks")
    force: Annotated[
        tuple[Stage, ...], doc("Stages to run again on purpose, with their descendants.")
    ] = ()
    fresh: Annotated[bool, doc("Ignore all earlier runs, and the keys that name them.")] = False
    upgrade: Annotated[
        bool, doc("Take a newer release's corrections, even where that trains a model again.")
    ] = False
    trial: Annotated[
        bool, doc("Try every stage on a few lines and updates. No real run takes the results.")
    ] = False
    trial_size: Annotated[TrialSize, doc("How much a trial does. Real runs ignore it.")] = (
        TrialSize()
    )
    wandb_publication: Annotated[bool, doc("Track the run in Weights & Biases.")]
    experiment: Annotated[Experiment, doc("The language pair, and how its models are made.")]
    datasets: Annotated[Datasets, doc("Dataset names: `<importer>[_aug-<kind>]_<name>`.")] = (
        Datasets()
    )
    continuation: Annotated[Continuation, doc("Finished work to start from.")] = Continuation()
    marian_args: Annotated[MarianArgs, doc("Marian options, laid over the preset's.")]
    taskcluster: Annotated[Taskcluster, doc("Workers and storage.")]
    estimates: Annotated[Estimates, doc("What is known of the data beforehand.")] = Estimates()
    release: Annotated[Release | None, doc("What a model must reach to be shipped.")] = None
    publish: Annotated[Publish | None, doc("Where the model goes in SageMaker.")] = None


AnyConfig = TypeVar("AnyConfig", bound=Settings)
