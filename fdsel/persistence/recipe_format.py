"""The recipe in a model file. The keywords are the format."""

from dataclasses import replace

from fdsel.persistence.fields import FLAG, Field, list_of, record, shared
from fdsel.persistence.head_format import HEAD
from fdsel.persistence.layout_format import FEATURES, LAYOUT
from fdsel.persistence.screen_format import SCREEN
from fdsel.persistence.values import Json
from fdsel.prediction.heads import Head
from fdsel.prediction.recipe import Recipe
from fdsel.prediction.soundness import check_recipe

RECIPE: Field = shared(
    "recipe",
    record(
        Recipe,
        "All that prediction needs. A part of a pipeline leaves its heads to the whole.",
        layout=LAYOUT,
        features=list_of(FEATURES),
        heads=list_of(HEAD),
        screen=SCREEN,
        several=FLAG,
    ),
)


def read_recipe(value: Json, heads: tuple[Head, ...] = ()) -> Recipe:
    """A sound recipe. `heads` are those of the enclosing one, if this shares them."""
    recipe = RECIPE.read(value)
    recipe = replace(recipe, heads=heads) if heads else recipe
    check_recipe(recipe)
    return recipe
