def render_report(*a, **k):
    return "x"
