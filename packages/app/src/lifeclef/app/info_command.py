"""`info`."""

from lifeclef.app import options


def info(model: options.Model, as_json: options.AsJson = False) -> None:
    """Check a model, and show its species, licence and scores."""
    from lifeclef.app import display
    from lifeclef.app.info import info_text, model_info

    facts = model_info(model)
    print(display.as_json(facts) if as_json else info_text(facts))
