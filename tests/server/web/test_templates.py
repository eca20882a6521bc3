from django.template.loader import get_template, render_to_string

from traces.server.explain.views.trace_steps import STEPS


def test_the_steps_and_their_partials_are_the_same(settings):
    partials = (settings.ASSETS / "templates/explain/steps").glob("*.html")
    assert {partial.stem for partial in partials} == set(STEPS)


def test_a_page_has_the_indentation_of_its_values_and_not_of_its_template():
    assert "\n " not in get_template("configs/_editor.html").template.source
    text = "\ntools:\n  align:\n    cores: 4\n"
    assert f">\n{text}</textarea>" in render_to_string("configs/_editor.html", {"text": text})
