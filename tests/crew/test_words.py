"""Each language's catalogue has all that the page can say."""

import json
import re
from typing import get_args

import pytest

from tests.support.words import ASHORE, SOURCE, details_in, literals, problems_raised
from towline.sheets.columns import Column
from towline.sheets.furniture import Why
from towline.vessel.crew.replies import LANGUAGES, STATIC
from towline.vessel.documents.bodies import PRIORITIES
from towline.vessel.documents.stock import StockDifference
from towline.vessel.documents.types import MODELS, State
from towline.vessel.ship.views import Alert

CATALOGUES = {each: json.loads((STATIC / f"{each}.json").read_bytes()) for each in LANGUAGES}
ENGLISH = CATALOGUES["en"]
SCRIPTS = "\n".join(file.read_text(encoding="utf-8") for file in STATIC.glob("*.js"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_has_the_same_texts_with_the_same_details(language):
    assert {key: details_in(text) for key, text in CATALOGUES[language].items()} == {
        key: details_in(text) for key, text in ENGLISH.items()
    }


def test_the_russian_is_russian_and_neither_speaks_like_a_program():
    assert [key for key, text in CATALOGUES["ru"].items() if re.search("[a-z]{3}", re.sub(r"{\w+}", "", text))] == [
        "otherLanguage",
        *(key for key, text in CATALOGUES["ru"].items() if re.search("Towline|Excel", text)),
    ]
    texts = [re.sub(r"{\w+}", "", text) for words in CATALOGUES.values() for text in words.values()]
    assert [text for text in texts if re.search(r"--\w|`|[a-z][A-Z]|\w\.\d\.\w", text)] == []


def test_every_problem_has_words_and_the_details_that_they_name():
    raised = list(problems_raised(set(SOURCE.rglob("*.py")) - set(ASHORE)))
    assert {f"problem.{kind}" for kind, _ in raised} == {key for key in ENGLISH if key.startswith("problem.")}
    assert [kind for kind, details in raised if details_in(ENGLISH[f"problem.{kind}"]) - details] == []


def test_every_word_that_the_scripts_or_the_service_name_is_there_and_no_other():
    named = set(re.findall(r'\b(?:t|failure|button|pager)\("([^"]+)"', SCRIPTS))
    states = set(get_args(State)) - {"PACKED"}
    named |= {f"{prefix}.{state}" for prefix in ("state", "cancellation") for state in states}
    named |= {f"one.{kind}" for kind in MODELS} | {f"alert.{each}" for each in get_args(Alert)}
    named |= {f"reason.{each}" for each in literals(StockDifference.model_fields["reason"].annotation)}
    named |= {f"leftOut.{each}" for each in (*literals(Column.model_fields["left_out"].annotation), *get_args(Why))}
    named |= {f"priority.{each}" for each in PRIORITIES}
    shown = (model for owner, model in MODELS.values() if owner == "ship" or "description" in model.model_fields)
    named |= {f"field.{field.alias}" for model in shown for field in model.model_fields.values()} - {"field.extra"}
    assert named - ENGLISH.keys() == set()
    assert [key for key in ENGLISH if "." not in key and f'"{key}"' not in SCRIPTS] == []
