"""The codes of the findings that diagnostics return."""

from enum import StrEnum, auto


class DiagnosticCode(StrEnum):
    SMALL_ARM = auto()
    RARE_OUTCOME = auto()
    FEW_CLUSTERS = auto()
    CLUSTERED_ASSIGNMENT = auto()
    REPEATED_IDENTIFIER = auto()
    DUPLICATED_ROWS = auto()
    CLUSTER_CONFOUNDING = auto()
    WEIGHTS_NOT_CHOSEN = auto()
    LOW_RESPONSE = auto()
    PROPENSITY_MISMATCH = auto()
    OUTCOME_COPIES_TREATMENT = auto()
    COVARIATES_NOT_CHOSEN = auto()
    NO_COVARIATES = auto()
    TREATMENT_LEAKAGE = auto()
    OUTCOME_LEAKAGE = auto()
    JOINT_OUTCOME_LEAKAGE = auto()
    MISSINGNESS_LEAKAGE = auto()
    POST_TREATMENT_NAME = auto()
    DETERMINED_OUTCOME = auto()
    CATEGORY_CODES = auto()
    EMPTY_REGION = auto()
    POOR_OVERLAP = auto()
    EXTRAPOLATION = auto()
    BALANCE = auto()
    IMBALANCE = auto()
    RESIDUAL_CONFOUNDING = auto()
