"""A column's distinct text values, and the tokens for true, false and missing."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# No category is ever called one of these.
BLANK_TOKENS = frozenset({"", ".", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "<na>"})
# Among numbers, dates or yes/no these mean "no value". Among labels they may be real: NA is also Namibia.
MISSING_TOKENS = frozenset({"na", "n/a", "n.a", "nan", "nat", "null", "missing", "?", ".."})
# These may be an answer, or zero, so they mean "no value" only in a treatment that has both yes and no.
NON_ANSWER_TOKENS = frozenset({"none", "nil", "unknown", "-", "--", "\u2013", "\u2014"})
_ENGLISH_BOOLEANS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "1.0"], True),
    **dict.fromkeys(["no", "n", "false", "f", "0", "0.0"], False),
}
BOOLEAN_TOKENS = {
    **_ENGLISH_BOOLEANS,
    **dict.fromkeys(["ja", "oui", "sí", "si", "sim", "wahr", "vrai", *"✓✔☑✅"], True),
    **dict.fromkeys(["nein", "non", "não", "falsch", "faux", *"✗✘✕✖☐❌"], False),
}


def extract_groups(text: pd.Series, pattern: str) -> list[pd.Series]:
    """Return the named groups of `pattern`, empty where it does not match. `str.extract` would loop in Python."""
    matches = pc.extract_regex(pa.array(text, pa.large_string()), pattern)
    return [pd.Series(group, dtype="str").fillna("") for group in matches.flatten()]


@dataclass(frozen=True)
class Tokens:
    """A column as its distinct text values, so that each is parsed once."""

    text: pd.Series
    keys: pd.Series  # In lower case, without a final full stop.
    counts: np.ndarray
    codes: np.ndarray  # Each row's index in `text`, or -1 if it has no value.
    is_native_number: np.ndarray  # Whether the text was formatted from a number in a column of mixed types.

    @classmethod
    def from_column(cls, column: pd.Series) -> Tokens:
        is_object = column.dtype == object  # It may hold lists, which cannot be hashed.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore") if is_object else column)
        is_native = np.zeros(len(distinct), dtype=bool)
        if is_object:
            is_native[codes[[isinstance(value, Number) for value in column] & (codes >= 0)]] = True
        text = pd.Series(distinct).astype("str").str.normalize("NFKC")
        text = text.str.replace("[\\s\x00\u200b\ufeff]{2,}|[\t\r\n\x00\u200b\ufeff]", " ", regex=True).str.strip()
        keys = text.str.lower().str.removesuffix("\ufe0f")  # The selector of a symbol's emoji form.
        keys = keys.where(keys.isin(BLANK_TOKENS | MISSING_TOKENS), keys.str.removesuffix("."))
        return cls(text, keys, np.bincount(codes + 1, minlength=len(text) + 1)[1:], codes, is_native)

    @cached_property
    def is_present(self) -> np.ndarray:
        return ~self.is_in(BLANK_TOKENS | MISSING_TOKENS)

    @property
    def level_keys(self) -> pd.Series:
        """Keys that are equal for spellings of one word. Case distinguishes codes, such as the genotypes Aa and aa."""
        is_code = self.text.str.fullmatch(r"[A-Za-z]{1,2}|[^ ]*\d[^ ]*") & ~self.keys.isin(["no", "ja", "sí"])
        return self.keys.mask(is_code, self.keys + "\t" + self.text)

    def is_in(self, keys: frozenset[str]) -> np.ndarray:
        return self.keys.isin(keys).to_numpy()

    def expand_to_rows(self, values: np.ndarray, fill_value: object) -> np.ndarray:
        """Map `values`, one for each token, to the rows. A null row gets `fill_value`."""
        return np.append(values, np.array([fill_value], dtype=values.dtype))[self.codes]

    def to_categorical(self, keys: pd.Series) -> pd.Categorical:
        """Return one level for each distinct key, labelled by its most frequent token. A null key is missing."""
        spellings = pd.DataFrame({"key": keys, "text": self.text, "count": self.counts}).dropna()
        spellings = spellings.sort_values(["count", "text"], ascending=[False, True])
        levels = spellings.drop_duplicates("key").sort_values("key")
        codes = pd.Index(levels["key"]).get_indexer(keys)
        return pd.Categorical.from_codes(self.expand_to_rows(codes, -1), levels["text"].array)

    def to_boolean(self, missing_tokens: frozenset[str]) -> pd.Categorical | None:
        """Return the column with the levels no and yes, in that order, if it holds both and nothing else."""
        answers = self.keys.mask(self.is_in(missing_tokens))
        if not answers.dropna().isin(BOOLEAN_TOKENS).all():
            return None
        booleans, spellings = answers.map(BOOLEAN_TOKENS), set(answers.dropna())
        if booleans.nunique() != 2 or (len(spellings) > 2 and not _are_synonyms(spellings)):
            return None
        return self.to_categorical(booleans)


def _are_synonyms(spellings: set[str]) -> bool:
    """Return whether more than two spellings mean only yes and no, and are not codes such as F, N and T."""
    if not spellings <= _ENGLISH_BOOLEANS.keys() or all(len(spelling) == 1 for spelling in spellings):
        return False
    # An initial counts only next to a word of its own pair: T needs true or false.
    pairs = ({"y", "n"}, {"yes", "no"}), ({"t", "f"}, {"true", "false"})
    return all(spellings & words or not spellings & initials for initials, words in pairs)
