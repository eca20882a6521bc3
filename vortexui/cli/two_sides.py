"""The two configs that `diff` compares: two paths, two commits, or a commit and the work tree."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from traces.config.loading.assembly import Imported, read_before
from traces.config.loading.choosing import kept_test_accounts
from traces.documents.base import InputError, bad_input
from traces.sources.config.repository.reader import Reader
from vortexui.cli import after_broken_base, load_failures, tpv_versions
from vortexui.cli.config_files import imported_config, say_how_it_was_read
from vortexui.cli.repositories import Clone, clone_at

_SIDES = ("before", "after")


def read(options: Namespace) -> list[tuple[str, Imported]]:
    """Before and after, each with the name that the admin gave it. This also sets `options.test_accounts`."""
    versions = [tpv_versions.chosen(getattr(options, name)) for name in ("tpv_before", "tpv_after")]
    is_one_sided = any(versions) or options.source_before or options.source_after
    if is_one_sided and options.after is None and Path(options.before).exists():
        options.after = options.before
    try:
        sides = _read(options)
    except after_broken_base.BrokenBase as broken:
        broken.new.tpv = versions[1] or broken.new.tpv
        say_how_it_was_read(broken.new)
        raise
    for (_, imported), version in zip(sides, versions, strict=True):
        imported.tpv = version or imported.tpv
    for (_, imported), side in zip(sides, _SIDES, strict=True):
        urls = [file.url for file in imported.all_files if file.url]
        for url, _ in getattr(options, f"source_{side}"):
            if url not in urls:  # or the review would find no change
                named = f"It names {', '.join(dict.fromkeys(urls))}" if urls else "It names no URL."
                raise bad_input(f"--source-{side}: that side's config does not load {url}. {named}")
    return sides


def _for_side(options: Namespace, side: str) -> Namespace:
    sources = dict([*options.source, *getattr(options, f"source_{side}")])
    return Namespace(**vars(options) | {"source": list(sources.items())})


def _read(options: Namespace) -> list[tuple[str, Imported]]:
    if options.after is None:
        with clone_at(options.repo or Path(), _for_side(options, "after")) as clone:
            return _from_git(clone, options)
    if options.repo:
        raise bad_input(f"With --repo, give one range, such as {options.before}..{options.after}")
    sides: list[tuple[str, Imported]] = []
    old, new = (_for_side(options, side) for side in _SIDES)
    for path, own in ((options.before, old), (options.after, new)):
        with load_failures.reported(Imported(), options, is_before=not sides):
            is_same = bool(sides) and path == options.before and old.source == new.source
            sides.append((path, replace(sides[0][1]) if is_same else imported_config([path], own)))
    if Path(options.after).exists():
        with clone_at(Path(options.after), new) as clone:
            options.test_accounts = kept_test_accounts(clone.work_tree(), clone.repository.folder)
    return sides


def _from_git(clone: Clone, options: Namespace) -> list[tuple[str, Imported]]:
    branch = clone.branch
    first, dots, last = options.before.partition("..." if "..." in options.before else "..")
    old_name = first or "HEAD"
    new_name = (last or "HEAD") if dots else "the work tree"
    with load_failures.reported(Imported(), options):
        old = branch.git.commit(old_name)
        new = branch.git.commit(new_name) if dots else None
        if new and dots == "...":
            old = branch.git.merge_base(old, new) or ""
        if not old:
            raise bad_input(f"{old_name} and {new_name} have no commit in common.")
        tree = branch.tree(new) if new else clone.work_tree()
        clone.choose(tree)
        if not options.repo:
            clone.widen_if_only_templates(tree)
        options.test_accounts = kept_test_accounts(tree, clone.repository.folder)
    branch = replace(clone.branch, tip=new or "HEAD")
    with load_failures.reported(Imported(), options, side=new_name):
        after = branch.read(new) if new else clone.repository.read(Reader(tree))
    with load_failures.reported(Imported(), options, side=old_name, is_before=True):
        if options.source_before or options.source_after:
            own = Clone(clone.path, _for_side(options, "before")).repository
            files = {name: getattr(own, name) for name in ("options", "given", "named_within")}
            branch = replace(branch, repository=replace(clone.repository, **files))
        try:
            before = branch.read(old)
        except InputError as error:
            if after_broken_base.applies(error, options):
                raise after_broken_base.BrokenBase(error, Imported(uploads=read_before(error)), after) from error
            raise
        if lack := branch.unreadable_submodule((old, before), (new, after)):
            raise bad_input(lack)  # or both sides would seem the same
    say_how_it_was_read(after, before)
    return [(old_name, before), (new_name, after)]
