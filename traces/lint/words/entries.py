from traces.documents.phrases import entries
from traces.explain import route_wording
from traces.text.phrasing import Explanation, did_you_mean, words
from traces.text.wording import amount, listed, quoted, shown

_MAKE_ABSTRACT = "Add `abstract: true`."


@words
def _default_not_abstract(mistake: entries.DefaultNotAbstract) -> Explanation:
    effect = "jobs can be sent to it"
    if mistake.kind == "tools":
        effect = "its key also matches any tool id that starts with it"
    return Explanation(f"`{mistake.key}` is the default entry but is not abstract, so {effect}.", _MAKE_ABSTRACT)


@words
def _default_names_nothing(mistake: entries.DefaultNamesNothing) -> Explanation:
    fix = "Add that entry, or name another."
    if mistake.meant:
        fix = did_you_mean(mistake.meant)
    elif mistake.without_heirs:
        fix += f" Nothing inherits from {quoted(mistake.without_heirs, 3)}."
    return Explanation(
        f"`default_inherits` names `{mistake.default}`, but no entry has that key, so nothing gets defaults.", fix
    )


@words
def _cores_without_mem(mistake: entries.CoresWithoutMem) -> Explanation:
    return Explanation(
        f"`{mistake.key}` sets `cores` but not `mem`, so its memory comes from elsewhere and may grow with the cores.",
        "Set `mem` too, or add `# noqa: T102`.",
    )


@words
def _float_cores(mistake: entries.FloatCores) -> Explanation:
    return Explanation(
        f"Cores reach the scheduler as the float `{mistake.cores}`, which schedulers such as Slurm refuse.",
        "Write a whole number, wrap the expression in `int(...)`, or use `{int(cores)}` in the params.",
    )


@words
def _no_runner(mistake: entries.NoRunner) -> Explanation:
    return Explanation(
        f"`{mistake.key}` has no runner, so Galaxy cannot start the jobs that are sent there.",
        "Set `runner`, or mark it `abstract: true`.",
    )


@words
def _rule_id_twice(mistake: entries.RuleIdTwice) -> Explanation:
    lines = listed(map(str, mistake.other_lines))
    return Explanation(
        f"The rule id `{mistake.rule}` is also used on line {lines} of the same entry. "
        "TPV keeps only the last rule with an id, so the earlier one never runs.",
        "Give each rule an id of its own.",
    )


@words
def _ignored_beside_execute(mistake: entries.IgnoredBesideExecute) -> Explanation:
    return Explanation(
        f"TPV ignores what else a rule with `execute` sets: here {quoted(mistake.ignored, 3)}.",
        "Move `execute` into a rule of its own, with the same condition.",
    )


@words
def _resource_without_limit(mistake: entries.ResourceWithoutLimit) -> Explanation:
    limit = f"max_accepted_{mistake.resource}"
    setting = mistake.resource if mistake.amount is None else f"{mistake.resource}: {shown(mistake.amount)}"
    return Explanation(
        f"`{mistake.key}` sets `{setting}` but no `{limit}`. It takes jobs of any size, and replaces what "
        "they ask for with that. `tpv lint` fails on it.",
        f"If it is meant as a limit, rename it to `{limit}`. Otherwise add `{limit}` beside it.",
    )


@words
def _limits_contradict(mistake: entries.LimitsContradict) -> Explanation:
    limits = f"at least {mistake.least} and at most {mistake.most} {mistake.resource}"
    return Explanation(f"No job can reach `{mistake.destination}`: it takes {limits}.", "Mend the limits.")


@words
def _parent_not_abstract(mistake: entries.ParentNotAbstract) -> Explanation:
    return Explanation(
        f"`{mistake.key}` looks like a mere parent of {quoted(mistake.heirs, 3)}, "
        "but it is not abstract, so jobs can be sent to it, without what its heirs add.",
        _MAKE_ABSTRACT,
    )


@words
def _gap_between_rules(gap: entries.GapBetweenRules) -> Explanation:
    return Explanation(
        f"From {gap.low:g} to {gap.high:g} GB of input, neither `{gap.below}` ({gap.below_at.place}) nor "
        f"`{gap.above}` matches, so a job gets the entry's own values: {listed(map(_oddity, gap.oddities))}.",
        f"Let this rule start at {gap.low:g}, or let `{gap.below}` end at {gap.high:g}.",
    )


def _oddity(oddity: entries.Oddity) -> str:
    if oddity.beside == "both":
        return f"not the `{oddity.field}` that both rules set"
    return f"{amount(oddity.field, oddity.own)} where {oddity.beside} jobs get {shown(oddity.theirs)}"


@words
def _job_conf_fault(mistake: entries.JobConfFault) -> Explanation:
    return Explanation(*route_wording.fault_sentences(mistake.fault))


@words
def _dispatcher_not_loaded(mistake: entries.DispatcherNotLoaded) -> Explanation:
    problems = " ".join(map(str, mistake.problems))
    return Explanation(
        f"The files of the TPV dispatcher `{mistake.dispatcher}` could not be loaded, so its jobs are undecided. "
        f"{problems}",
        "Add or mend its files.",
    )
