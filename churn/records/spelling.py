"""Folds together the spellings of a key, a category or a flag that mean the same thing."""

import re
import unicodedata
from decimal import Decimal

from churn.phrases import figure

_TRUE = "1 true t yes y ja j wahr oui vrai si sí sì sim verdadero verdadeiro vero waar tak evet"
_FALSE = "0 false f no n nein nee falsch non faux não nao falso onwaar nie hayır"
FLAG_WORDS = {
    **dict.fromkeys([*_TRUE.split(), "да", "истина", "是", "はい"], 1.0),
    **dict.fromkeys([*_FALSE.split(), "нет", "ложь", "否", "いいえ"], 0.0),
}

# Longer text is not tried as a number, since the pattern is slow on it. Chosen by judgement.
_LONGEST_NUMERAL = 79
_NUMERAL = re.compile(r"(-?)0*([0-9]+?)(?:\.([0-9]*?)0*)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_NUMBERED = r"[-.]?(id|no|nr|nbr|num|number|nummer|key|code|ref)\.?"
_CUSTOMER_ID = re.compile(
    rf"(customer|cust|client|member|user|subscriber|party|kunden?){_NUMBERED}"
    r"|id(customer|client|cliente)|cif|(客户|用户)(id|号|编号)"
)
_OTHER_ID = re.compile(rf"(account|acct){_NUMBERED}|id|[ug]uid")


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_key(key: str) -> str:
    """`CreditScore`, `credit_score` and `Credit Score` fold to one key."""
    return _fold(key).replace("_", "").replace(" ", "")


def fold_value(value: object) -> str:
    """`Germany` and ` germany ` fold to one value, and so do 7, 7.0 and `007`, in any type."""
    if isinstance(value, float | Decimal):
        value = figure(value) if isinstance(value, float) else format(value, "f")
    text = _fold(str(value))
    if not (numeral := len(text) <= _LONGEST_NUMERAL and _NUMERAL.fullmatch(text)):
        return text
    sign, whole, fraction = numeral.groups()
    size = f"{whole}.{fraction}" if fraction else whole
    return size if size == "0" else sign + size


def fold_marker(cell: object) -> str:
    """As `fold_value`, for a cell that may stand for "no value": `NaN` is a float's NaN too."""
    text = fold_value(cell)
    return text.removeprefix("+").removesuffix("inity") if text.endswith("infinity") else text


def words(name: str) -> list[str]:
    """The words of a column's name: `GeographyID` has `geography` and `id`."""
    return [word.casefold() for word in _WORD.findall(name)]


def is_customer_id_name(name: str) -> bool:
    """Whether a column is named like `CustomerId` or `CLIENTNUM`."""
    return bool(_CUSTOMER_ID.fullmatch(fold_key(name)))


def is_id_name(name: str) -> bool:
    """Whether a column is named like the id of a customer, or of an account or a record."""
    return is_customer_id_name(name) or bool(_OTHER_ID.fullmatch(fold_key(name)))
