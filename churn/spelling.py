"""Which spellings of a key, a category or a flag mean the same thing."""

import re
import unicodedata

from churn.phrases import figure

_TRUE = "1 true t yes y ja j wahr oui vrai si sí sì sim verdadero verdadeiro vero waar tak evet"
_FALSE = "0 false f no n nein nee falsch non faux não nao falso onwaar nie hayır"
FLAG_WORDS = {
    **dict.fromkeys([*_TRUE.split(), "да", "истина", "是", "はい"], 1.0),
    **dict.fromkeys([*_FALSE.split(), "нет", "ложь", "否", "いいえ"], 0.0),
}

_WHOLE_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0*)?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_ID_NAME = re.compile(
    r"(customer|cust|client|account|acct|member|user|subscriber|party|kunden?)"
    r"[-.]?(id|no|nr|num|number|nummer|key|code|ref)\.?"
    r"|id(customer|client|cliente)?|[ug]uid|cif|(客户|用户)(id|号|编号)"
)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def fold_key(key: str) -> str:
    """`CreditScore`, `credit_score` and `Credit Score` fold to one key."""
    return _fold(key).replace("_", "").replace(" ", "")


def fold_value(value: str | float) -> str:
    """`Germany` and ` germany ` fold to one value, and so do 7, 7.0 and `007`."""
    text = _fold(figure(value) if isinstance(value, float) else str(value))
    whole = _WHOLE_NUMBER.fullmatch(text) if len(text) < 40 else None
    return whole[1] if whole else text


def words(name: str) -> list[str]:
    """The words of a column's name: `GeographyID` has `geography` and `id`."""
    return [word.casefold() for word in _WORD.findall(name)]


def is_id_name(name: str) -> bool:
    """Whether a column is named like a customer's id: `CustomerId`, `CLIENTNUM`, `account_no`."""
    return bool(_ID_NAME.fullmatch(fold_key(name)))
