"""Keyword patterns that suggest a column's role: target, model output or protected attribute."""

import re

from explainers.utils.normalization import split_name_tokens


def _compile_terms(whole_words: str, substrings: str) -> re.Pattern[str]:
    """Compile space-separated patterns. `substrings` are for scripts without word breaks."""
    word_pattern = "|".join(whole_words.split())
    return re.compile("|".join([rf"\b(?:{word_pattern})\b", *substrings.split()]))


_TARGET_TERMS = _compile_terms(
    r"target label class ^y$ outcome actual response truth true observed ziel\w* klasse cible "
    r"classe objetivo clase etiqueta alvo цель класс",
    "目标 标签 实际 真实 目的変数 正解 타겟",
)
_EVENT_TERMS = _compile_terms(
    r"default\w* bad delinquen\w+ late charged.?off churn\w* attrit\w+ exited cancell?ed fraud\w* "
    r"spam fail(?:ed|ures?)? surviv\w+ died death malignant disease readmitted converted "
    r"subscribed purchased clicked escalated positive "
    r"\w*ausfall ausgefallen betrug gekündigt défaut defaut impago incumplimiento moros[oa] "
    r"inadimpl\w+ дефолт отток",
    "违约 逾期 坏 流失 欺诈 故障 阳性 デフォルト 解約 부도 연체",
)
_QUANTITY_TERMS = _compile_terms(
    r"species variety cultivar breed diagnosis quality (?:sale)?price sales revenue demand charges "
    r"loss preis prix precio",
    "价格 房价 销量 类别",
)
_HISTORY_TERMS = _compile_terms(r"prev previous\w* prior past former ever", "历史 曾 上次")
_OUTPUT_TERMS = _compile_terms(
    r"preds? pr[eé]di[cç]\w* prob proba\w* forecast\w* fitted y?hat decision scored estimated? "
    r"vorhersage prognose прогноз",
    "预测 概率 予測 예측",
)
_PROTECTED_TERMS = _compile_terms(
    r"sex gender (?:sex|gender)?(?:fe)?male race ethnicity ethnic religion geschlecht sexe sexo "
    r"g[eé]nero",
    "性别 性別 民族 种族 宗教",
)


def has_target_term(name: str) -> bool:
    """Return whether `name` holds a generic word for a target, such as `label`."""
    return _contains_term(name, _TARGET_TERMS)


def has_event_term(text: str) -> bool:
    """Return whether `text` names an event that is conventionally the positive class."""
    return _contains_term(text, _EVENT_TERMS)


def has_outcome_term(name: str) -> bool:
    """Return whether `name` is a commonly predicted event or quantity, and not a past one."""
    is_outcome = has_event_term(name) or _contains_term(name, _QUANTITY_TERMS)
    return is_outcome and not _contains_term(name, _HISTORY_TERMS)


def has_output_term(name: str) -> bool:
    """Return whether `name` suggests the output of a model, such as `y_pred`."""
    return _contains_term(name, _OUTPUT_TERMS)


def find_protected_term(name: str) -> re.Match[str] | None:
    """Return the match of a protected attribute, such as `gender`, in the words of `name`."""
    return _PROTECTED_TERMS.search(" ".join(split_name_tokens(name)))


def _contains_term(text: str, terms: re.Pattern[str]) -> bool:
    return terms.search(" ".join(split_name_tokens(text))) is not None
