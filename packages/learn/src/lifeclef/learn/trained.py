"""What the models of all four tasks say of themselves."""

import secrets

from lifeclef.learn.model_folder import Card
from lifeclef.learn.validation import Validation


class Trained:
    card: Card
    source: str  # the folder or name that it was opened by; empty if it was only trained

    def __repr__(self) -> str:
        return f"<{self.card.task} model: {self.card.method}, {len(self.species)} species>"

    @property
    def species(self) -> tuple[str, ...]:
        return self.card.species

    @property
    def validation(self) -> Validation:
        """The scores on held-out observations, or blocks of land."""
        return self.card.validation

    @property
    def identity(self) -> object:
        """Tell it from other models. Only the card of an opened one has its weights' checksums."""
        return self.card if self.source else secrets.token_hex()
