from traces.documents.config import Setting, is_unnamed
from traces.documents.job import PRIVATE_ROLE
from traces.documents.phrases import order
from traces.text.phrasing import Explanation, words
from traces.text.wording import shown


@words
def _when(when: order.WhenItHolds) -> str:
    return "when that rule matches" if when.condition is None else f"when `{when.condition}`"


@words
def _because(because: order.BecauseItMatched) -> str:
    if because.reads:
        return "because " + ", ".join(f"`{name}` was {value}" for name, value in because.reads.items())
    return "because that rule matched too" if because.too else "because that rule matched"


def _loses_to(winner: Setting) -> str:
    return f"loses to `{shown(winner.value)}` from the rule `{winner.rule}` in the earlier file ({winner.place})"


@words
def _entry_overridden(mistake: order.EntryOverridden) -> Explanation:
    later = mistake.later
    if any(map(is_unnamed, mistake.rules)):
        fix = f"A rule without an id cannot be replaced. In {later.file}, add a rule that sets `{mistake.field}` again."
    else:
        replacements = ", ".join(f"{{id: {rule}, if: false}}" for rule in mistake.rules)
        fix = f"In {later.file}, switch off each such rule by using the same id: `rules: [{replacements}]`."
    return Explanation(
        f"`{mistake.field}: {shown(later.value)}` in {later.file} {_loses_to(mistake.winner)} {mistake.when}. "
        "Rules run after all files are merged.",
        fix,
    )


@words
def _rule_overridden(mistake: order.RuleOverridden) -> Explanation:
    later = mistake.later
    return Explanation(
        f"`{mistake.field}: {shown(later.value)}` in the rule `{later.rule}` of {later.file} "
        f"{_loses_to(mistake.winner)} {mistake.when}. A rule that reuses an id keeps that id's place in the order.",
        f"In {later.file}, give the rule an id of its own, so that it runs last.",
    )


@words
def _later_rule(rule: order.LaterRule) -> str:
    others = f" or one of {rule.others} other rules" if rule.others else ""
    return f"`{rule.name}` ({rule.at.place}){others}"


@words
def _read_as(read: order.ReadAs) -> str:
    return f" as {read.value}"


@words
def _read_before_set(mistake: order.ReadBeforeSet) -> Explanation:
    read = " and ".join(f"`entity.{resource}`" for resource in mistake.resources)
    return Explanation(
        f"The rule `{mistake.reader}` reads {read}{mistake.seen} before {mistake.writer} changes it, "
        "so it decides on a value that the job does not end up with.",
        "Inherited rules run first. Move the test into a rule that runs later, or set the value outside a rule.",
    )


@words
def _default_role(mistake: order.DefaultRoleMatchesAll) -> Explanation:
    return Explanation(
        "With a default entry for roles, every role matches. TPV applies only a user's first role, so an "
        f"entry such as `{mistake.example}` counts only for users who have that role first.",
        "Move the defaults to the default entry of `users`.",
    )


@words
def _only_one_role(mistake: order.OnlyOneRoleApplies) -> Explanation:
    first, second, *_ = mistake.roles
    return Explanation(
        f"{len(mistake.roles)} roles have entries, and TPV applies only the first of a user's roles that has one. "
        f"Someone with both `{first}` and `{second}` gets just one of the two.",
        "Nothing, if no one holds two. Otherwise test `user.all_roles()` in a rule of the default user.",
    )


@words
def _role_passed_over(mistake: order.RolePassedOver) -> Explanation:
    fix = "Take one role away, give the user an entry, or test `user.all_roles()` in a rule."
    if mistake.applied_role == PRIVATE_ROLE:
        fix = f"Every user has that role first, and `{mistake.applied_key}` applies to it. Remove that entry."
    return Explanation(
        f"The user's role `{mistake.role}` has this entry, but it was passed over: TPV applies only the "
        f"first role that matches, here `{mistake.applied_role}`.",
        fix,
    )


@words
def _rank_never_reads_tags(mistake: order.RankNeverReadsTags) -> Explanation:
    return Explanation(
        "This rank code replaces TPV's tag scores and never looks at tags, so `prefer` has no effect "
        f"where it applies, as with `{mistake.preferred}` on `{mistake.key}`.",
        "Sort by `d.score(entity)` first, or use `require`.",
    )


@words
def _ranked_against_scores(mistake: order.RankedAgainstScores) -> Explanation:
    scores = mistake.scores
    best = max(scores, key=scores.__getitem__)
    how = ", by chance" if mistake.by_chance else ""
    message = (
        f"Rank code put `{mistake.above}` (tag score {scores[mistake.above]}) above "
        f"`{mistake.below}` ({scores[mistake.below]}){how}. Tag scores alone would have picked `{best}`."
    )
    if mistake.preferred:
        message += f" The job prefers `{mistake.preferred}`, which only the latter offers."
    return Explanation(message, "If tags should decide, sort by `d.score(entity)` first, or use `require`.")
