"""Tells which columns hold what the law protects, as far as their names and values show."""

from collections.abc import Iterable

from churn.records.schema import Field, Number, Schema
from churn.records.spelling import fold_key, words

SEX, AGE = "sex", "age"
_ETHNICITY = "ethnicity or race"

# For each kind: words of a name, parts of a name that has no spaces, and values.
_SIGNS = {
    _ETHNICITY: (
        "race racial caste ethnie etnia raza 民族",
        "ethnic hispanic racecd racecode",
        "asian caucasian hispanic latino african-american",
    ),
    "religion": (
        "faith creed konfession 宗教",
        "religio kirchensteuer",
        "catholic protestant christian muslim jewish hindu buddhist sikh atheist",
    ),
    "health": (
        "health medical illness disease gesundheit",
        "pregnan healthstatus chronic diagnos",
        "",
    ),
    "disability": ("disabled handicap handicapped", "disabilit behinder", ""),
    "sexual orientation": (
        "sexuality lgbt lgbtq",
        "sexual",
        "heterosexual straight gay lesbian bisexual homosexual",
    ),
    "marital status": (
        "married marriage divorced widowed spouse",
        "marital married marstat civilstatus familystatus familienstand"
        " estadocivil étatcivil etatcivil 婚姻",
        "married single divorced widowed separated",
    ),
    SEX: (
        "sex gender female male geschlecht sexe sexo 性别 пол",
        "",
        "female male mr mrs ms frau herr",
    ),
    AGE: (
        "age alter âge edad 年龄 возраст senior birth born dob",
        "birthyear custage customerage",
        "",
    ),
}
# An ambiguous word is harmless beside a word for a thing, as in `account_health` or
# `card_disabled`, unless a word for a person is there too, as in `account_holder_age`.
_AMBIGUOUS = {"health", "disabled", "age"}
_OF_THINGS = {"account", "acct", "card", "loan", "financial", "credit", "score", "index", "app"}
_OF_THINGS |= {"email", "sms", "push", "alerts", "notifications", "login", "autopay", "device"}
_OF_PEOPLE = {"holder", "owner", "at", "medical"}
# Beside any of these, "black" and "white" are the colours of cards.
_COLOURS = {"gold", "silver", "platinum", "blue", "red", "green"}
_UNMISTAKABLE = {"female", "male", "lesbian", "bisexual", "heterosexual"}
# A column with more values may be of names, among which "Christian" is no sign. By judgement.
_MAX_VALUES = 20


def sensitive_kind(name: str, values: Iterable[object] = ()) -> str | None:
    """The protected trait that a column holds, such as `religion` or `sex`, or else None."""
    named, spelled = {*words(name)}, {"-".join(str(v).casefold().split()) for v in values}
    if named & _OF_THINGS and not named & _OF_PEOPLE:
        named -= _AMBIGUOUS
    if {"black", "white"} <= spelled and not spelled & _COLOURS:
        return _ETHNICITY
    for kind, (whole, parts, usual) in _SIGNS.items():
        if named & {*whole.split()} or any(part in fold_key(name) for part in parts.split()):
            return kind
        known = spelled & {*usual.split()}
        # A single such value may be a first name or the name of a plan, so two are needed.
        if (len(known) > 1 and len(spelled) <= _MAX_VALUES) or known & _UNMISTAKABLE:
            return kind
    return None


def kind_of_field(field: Field) -> str | None:
    return sensitive_kind(field.name, () if isinstance(field, Number) else field.values)


def sensitive_fields(schema: Schema) -> dict[str, str]:
    """Maps each field that holds sex, age or another protected trait to that trait."""
    return {field.name: kind for field in schema.fields if (kind := kind_of_field(field))}
