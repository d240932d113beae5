"""What a request for a summary is about, apart from the words that ask for the summary."""

from core.text.terms import terms
from router.search.question import Question

_REQUEST_TERMS = frozenset(
    terms(
        "summarise summarize summary overview recap outline digest gist brief briefly short "
        "quick tl dr tldr rundown run sum give tell write explain describe walk catch need want "
        "like know main key point highlight takeaway idea topic theme content cover say said "
        "talk discuss discussion happen whole entire overall general everything document doc "
        "file text note page report paper article meeting transcript sentence paragraph word "
        "bullet one two three "
        "总结 概括 概述 摘要 简述 简要 简单 介绍 归纳 梳理 说说 讲 说 帮 帮忙 主要 内容 要点 "
        "重点 文档 文件 文章 全文 这篇 这份 这次 会议 讨论 "
    )
)
_WHOLE_CORPUS_TERMS = frozenset(
    terms(
        "collection corpus archive library knowledge base across recur common big biggest picture "
        "pattern trend subject area major broad keep come level high 主题 整体 总体 所有 全部 资料 "
        "知识库 话题 反复 出现"
    )
)


def theme_terms(question: Question) -> list[str]:
    """The topic of a question about the whole corpus."""
    return [term for term in topic_terms(question) if term not in _WHOLE_CORPUS_TERMS]


def topic_terms(question: Question) -> list[str]:
    return [term for term in dict.fromkeys(question.terms) if term not in _REQUEST_TERMS]
