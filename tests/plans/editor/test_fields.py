import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given, settings
from hypothesis import strategies as st

from plans.editor.fields import MOST_CONTROLS, Field
from plans.format.diff import same
from tests.forms import values

TREE = {
    "$defs": {
        "Node": {
            "type": "object",
            "properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#/$defs/Node"}}},
            "required": ["name"],
        }
    },
    "properties": {"root": {"$ref": "#/$defs/Node"}},
    "required": ["root"],
}


def sent(schema, value, **typed):
    """The form of a value after it has been drawn, changed and submitted."""
    markup = render_to_string("plans/_field.html", {"field": Field(schema, value)})
    data = QueryDict(mutable=True)
    for name, texts in values(f'<form id="editor">{markup}</form>').items():
        data.setlist(name, texts)
    data.update(typed)
    return Field(schema, value, data)


awkward = st.sampled_from(["", " 5 ", "5", "true", "null", "\nfirst", "a\r\nb\r", "a\x00", "</textarea>", "{{ a }}"])
leaves = awkward | st.sampled_from([0, 1, 1.0, 1e22, 10**30, True, False, None])
anything = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(awkward.filter(str.isprintable), inner, max_size=2),
    max_leaves=4,
)
schemas = st.sampled_from([{}, {"type": "string"}, {"type": "integer"}, {"type": "boolean"}, {"enum": [1, "5"]}, TREE])


@settings(max_examples=120)
@given(anything, schemas)
def test_an_untouched_value_keeps_its_type_and_text_whatever_the_schema(value, schema):
    form = sent({"properties": {"x": schema, "other": {"type": "string"}}}, {"x": value}, **{"f.other": "typed"})
    assert same(form.read(), {"x": value, "other": "typed"})
    assert not form.faults


@pytest.mark.parametrize(
    ("text", "value"), [("7", 7), (" -2.50 ", -2.5), ("1e3", 1000.0), ("{{ a.count }}", "{{ a.count }}")]
)
def test_a_numbers_box_takes_a_number_or_a_reference(text, value):
    assert same(sent({"properties": {"n": {"type": "number"}}}, {"n": 1}, **{"f.n": text}).read(), {"n": value})


@pytest.mark.parametrize("text", ["1,5", "nan", "1e999", "twelve"])
def test_what_is_no_number_is_an_error_in_place_and_stays_typed(text):
    form = sent({"properties": {"n": {"type": "number"}}}, {}, **{"f.n": text})
    form.read()
    assert "is not a number" in form.faults["f.n"][0]
    assert form.parts["n"].text == text


def test_s6_a_recursive_schema_unfolds_as_far_as_one_goes():
    value = sent(TREE, {}, **{"f.root.name": "top", "do": "add:f.root.children"}).read()
    value = sent(TREE, value, **{"f.root.children.0.name": "kid", "do": "add:f.root.children.0.children"}).read()
    assert value == {"root": {"name": "top", "children": [{"name": "kid", "children": [{"name": ""}]}]}}
    assert sent(TREE, value, do="remove:f.root.children.0").read() == {"root": {"name": "top", "children": []}}


@pytest.mark.parametrize(
    "schema", [{"$ref": "#"}, {"$ref": "#/nowhere"}, {"anyOf": [{"$ref": "#/properties/x"}]}, True]
)
def test_a_schema_that_leads_nowhere_still_gives_a_form(schema):
    assert sent({"properties": {"x": schema}, "required": ["x"]}, {"x": "kept"}).read() == {"x": "kept"}


def test_another_kind_carries_over_what_was_typed():
    kinds = [shape.kind for shape in Field({}, "").shapes]
    for kind, value in [("number", 12), ("list", ["12"]), ("null", None)]:
        assert same(sent({}, "old", f="12", **{"f:shape": str(kinds.index(kind))}).read(), value)


def test_a_tagged_union_shows_the_branch_that_the_value_names():
    def branch(tag, field):
        return {"title": tag, "properties": {"kind": {"const": tag}, field: {"type": "string"}}, "required": ["kind"]}

    schema = {"oneOf": [branch("cat", "purr"), branch("dog", "bark")]}
    assert list(Field(schema, {"kind": "dog"}).parts) == ["kind", "bark"]
    assert sent(schema, {"kind": "dog"}, **{"f:shape": "0"}).read() == {"kind": "cat"}


def test_named_values_can_be_renamed_but_not_to_one_name():
    assert sent({}, {"a": 1, "b": 2}, **{"f.+0:key": "c"}).read() == {"c": 1, "b": 2}
    form = sent({}, {"a": 1, "b": 2}, **{"f.+0:key": "b"})
    form.read()
    assert form.faults == {"f.+1": ["There are two values named b."]}


def test_a_long_list_is_one_box_of_json():
    long = list(range(MOST_CONTROLS * 2))
    assert sent({}, long).read() == long
    assert sent({}, long, f="[1, 2,]").read() == [1, 2]
    form = sent({}, long, f="[1,\n2")
    form.read()
    assert "line 2" in form.faults["f"][0]
