"""Every error and notice has a code, and a code that has been released stays."""

import ast

from tests.support import ROOT

SOURCE = [path for name in ("app", "churn", "training") for path in (ROOT / name).rglob("*.py")]
CALLS = [
    (path, node)
    for path in SOURCE
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
]


def code_of(call):
    if call.func.id == "Notice":
        return call.args[0]
    return next((keyword.value for keyword in call.keywords if keyword.arg == "code"), None)


def test_each_error_that_states_a_fact_names_its_cause():
    """An error with advice alone is about a parameter, and a journal that fails has one cause."""
    uncoded = [
        f"{path.relative_to(ROOT)}:{call.lineno}"
        for path, call in CALLS
        if call.func.id in ("ChurnError", "InputError", "ModelError")
        and call.args
        and not code_of(call)
    ]
    assert uncoded == []


def test_no_code_is_renamed_or_added_unnoticed():
    """Programs act on codes. Add each new one to the list, and remove one only with its cause."""
    codes = {code.value for _, call in CALLS if isinstance(code := code_of(call), ast.Constant)}
    assert codes == {*(ROOT / "tests/released/codes.txt").read_text().split()}
