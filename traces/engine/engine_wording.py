"""What the engine says where TPV has no words of its own."""

from traces.documents.code import is_code
from traces.documents.phrases import engine
from traces.documents.tape import CANDIDATE
from traces.text.marks import verbatim
from traces.text.phrasing import words
from traces.text.wording import listed, quoted

_NEEDS = {
    "parameter": "the tool parameter '{}', which the job does not give",
    "untyped": "the type of the tool parameter '{}', which Galaxy stores as text",
    "left_out": "the value of {}, which was not kept with the job",
    "size": "the size of the job's inputs, which is not known",
    "invented": "the real value of {}, which the job does not give",
    "database": "the rows of Galaxy's table {}, which are not known here",
    "attribute": "{}, which only a running Galaxy has",
    "module": "the Python module {}, which is not installed here",
    "live": "{}, which cannot be reached from here",
}


@words
def _does_not_compile(fault: engine.DoesNotCompile) -> str:
    if not fault.field:
        return f"The key `{fault.key}` is not a valid regular expression: {fault.cause}."
    if not fault.cause:
        return f"`{fault.field}` must end in an expression that gives its value."
    language = "Python" if is_code(fault.field) else "template"
    return f"`{fault.field}` is not valid {language}: {fault.cause}."


@words
def _needs(lack: engine.Needs) -> str:
    what = "{}, which the job does not give" if lack.in_words else _NEEDS[lack.kind]
    said = f"The config's code needs {what.format(verbatim(lack.name))}."
    return f"{said} Without it, the code crashes with {verbatim(lack.crash)}" if lack.crash else said


@words
def _too_slow(stop: engine.TooSlow) -> str:
    culprit = "The config's code" if stop.key is None else f"Matching the key `{stop.key}`"
    return f"{culprit} ran for more than {stop.seconds:g} s and was stopped."


@words
def _out_of_memory(stop: engine.OutOfMemory) -> str:
    return f"The config's code ran out of memory ({stop.gigabytes} GB) and was stopped."


@words
def _engine_lost(lost: engine.EngineLost) -> str:
    return f"The config's code {lost.cause}."


@words
def _no_final_expression(_: engine.NoFinalExpression) -> str:
    return "The code does not end in an expression that gives its value."


@words
def _rejected_without_reason(_: engine.RejectedWithoutReason) -> str:
    return "TPV rejected it for a reason that could not be worked out"


@words
def _resubmitted_past_tpv(left: engine.ResubmittedPastTpv) -> str:
    return (
        f"Attempt {left.attempt} runs on `{left.destination}`, which resubmits it to "
        f"`{'` or `'.join(left.environments)}`. The job_conf does not lead that back to this dispatcher."
    )


@words
def _decided_by_dynamic_rule(dynamic: engine.DecidedByDynamicRule) -> str:
    rule = dynamic.rule or "the tool's id"
    return f"`{dynamic.environment}` is decided by a dynamic rule ({rule}) that cannot be run here."


@words
def _resubmits_by_failure(resubmits: engine.ResubmitsByFailure) -> str:
    return f"`{resubmits.environment}` resubmits to other environments, depending on how an attempt failed."


@words
def _dispatcher_has_no_config(missing: engine.DispatcherHasNoConfig) -> str:
    cause = missing.problem or "It lists none."
    return f"The files of the TPV dispatcher `{missing.environment}` could not be loaded. {cause}"


@words
def _environment_unrendered(named: engine.EnvironmentUnrendered) -> str:
    return f"The job_conf names the environment `{named.target}`, which Ansible fills in."


@words
def _no_such_environment(named: engine.NoSuchEnvironment) -> str:
    return f"The job_conf has no environment or tag `{named.target}`."


@words
def _several_mappings_match(tool: engine.SeveralMappingsMatch) -> str:
    return f"Several entries of the job_conf match `{tool.name}`, and Galaxy can choose none of them."


@words
def _no_recorded_answer(lack: engine.NoRecordedAnswer) -> str:
    code = "The rank code" if lack.is_ranking else "The config's code"
    if lack.differing is None:
        cause = "it is new or edited, or asked nothing for this job when Galaxy ran it"
        return f"{code} needs a live answer, and the record has none: {cause}."
    fields = [name for name in lack.differing if not name.startswith(CANDIDATE)]
    given = [f"another {quoted(fields, 3)}"] if fields else []
    if len(fields) < len(lack.differing) or not fields:
        given.append("other candidates")
    return f"{code} needs a live answer, and the recorded one does not hold: it is now given {listed(given)}."


@words
def _other_dispatcher(other: engine.OtherDispatcher) -> str:
    return f"Galaxy gave the job to the dispatcher `{other.dispatcher}`, whose files are not in this config."


@words
def _order_runs_out(_: engine.OrderRunsOut) -> str:
    return "The rank code gives one destination at a time, and the record has only those that TPV tried in Galaxy."
