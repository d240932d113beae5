"""The English and Chinese words that the rules know. Any other word is told by its place."""


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


ASKING = _listed(
    """who whom whose what which when where why how whats whos wheres
    谁 什么 啥 哪 哪个 哪些 哪里 哪儿 哪位 哪家 哪年 哪天 哪一 多少 多久 多长 多大 多重 多高 多远
    几 几点 几天 几个 为什么 为何 怎么 怎样 怎么样 如何 何时 是否"""
)
BE = _listed("am is are was were be been isn't aren't wasn't weren't")
BEFORE_BARE_VERB = _listed(
    """do does did can could will would shall should may might must
    don't doesn't didn't can't cannot couldn't won't wouldn't shouldn't"""
)
AUXILIARIES = BE | BEFORE_BARE_VERB | _listed("has have had hasn't haven't 'm 're 've 'd 'll")
DETERMINERS = _listed("the a an my our your its his their each every any some another")
PRONOUNS = _listed("i we you he she they it me us him her them")
ANYONE = _listed("who whoever someone somebody anyone anybody everyone everybody nobody")
PREPOSITIONS = _listed(
    """about above across after against among around as at before behind below between by during
    for from in inside into near of on outside over per since through to under until with within
    without"""
)
CLAUSE_OPENERS = _listed("and but or so if because while whether unless although though once that")
RELATIVES = _listed("who whom whose which where when that")
REQUESTS = _listed(
    "tell give list name explain describe summarise summarize show find state outline identify "
    "brief"
)

VERBS = REQUESTS | _listed(
    """accept affect allow apply approve arrive ask become begin belong break bring build buy call
    carry cause change charge check choose close come compare contain cost cover decide deliver
    depend design die do drive earn employ end expire fail fit fix fold go handle happen help hold
    include involve join keep know last lead leave live look lose maintain make manage mean meet
    move need offer open operate own pay play produce provide reach receive recommend replace
    report require return review run say see sell send serve ship sign sit speak spend start stay
    stop study supply support take talk teach think travel use visit want weigh win work write"""
)
IRREGULAR_PAST = _listed(
    """became began begun born bought broke broken brought built came chose chosen done drawn fell
    found gave given gone grew held kept knew known led left lost made meant met paid ran said sat
    seen sent set shown sold spent taken taught thought told took went won wrote written"""
)
MODIFIERS = _listed(
    """actually afterwards ago already altogether always anyway available back currently due
    exactly instead later like many maybe next often ok okay originally overall really recently
    responsible roughly still thanks today together tomorrow usually well wrong yesterday yet"""
)
TIMES = _listed(
    """january february march april june july august september october november december monday
    tuesday wednesday thursday friday saturday sunday spring summer autumn winter q1 q2 q3 q4
    今年 去年 明年 前年 今天 昨天 明天 本月 上个月 下个月 上周 本周 下周"""
)
PERIODS = _listed("year quarter month week weekend day morning afternoon evening night time")

ATTRIBUTES = _listed(
    """address age author budget capacity cause colour color cost date deadline depth dimension
    duration email extension fee founder height length lifespan location manufacturer name outcome
    owner phone population price purpose range reason result revenue role salary size speed status
    title value version warranty weight width
    价格 价钱 售价 重量 尺寸 大小 颜色 容量 长度 高度 速度 续航 寿命 保修期 地址 位置 电话 分机
    邮箱 年龄 职务 职位 负责人 创始人 作者 原因 结果 状态 预算 费用 成本 期限 日期 人口 面积"""
)
"""Nouns that are always of something: "the price" alone is not a whole topic."""

HONORIFICS = _listed("mr mrs ms miss dr prof professor sir dame")
PEOPLE = _listed(
    """person man woman guy lady author colleague director employee engineer founder manager
    人 同事 员工 经理 工程师"""
)
ORGANISATIONS = _listed(
    """company firm business supplier vendor manufacturer maker customer client organisation
    organization team department agency association bank college committee corp corporation council
    foundation gmbh group holdings inc industries institute labs limited llc logistics ltd motors
    partners plc services society solutions systems technologies trust university
    公司 集团 企业 厂 厂家 供应商 客户 银行 大学 学院 医院 部门 团队 中心 机构 协会"""
)
PLACES = _listed(
    """place city town village country region site office building room street road island
    地方 城市 国家 办公室 仓库 市 省 区 县"""
)

STAND_INS = _listed("company firm supplier vendor manufacturer maker city town village")
"""After "the", these still mean the last of their kind. "The team" is as likely the asker's."""
WRITINGS = _listed(
    """document file report paper contract collection archive
    文件 文档 资料 材料 报告 年报 合同 计划书 备忘录 库 文件库 资料库"""
)
"""After "this" or 这份, these may mean what is being searched."""

SAID_OF_PEOPLE = _listed(
    "born married die died live lived study studied graduate retire retired 出生 毕业"
)
SAID_OF_ORGANISATIONS = _listed(
    """founded founder established headquartered headquarters incorporated ceo employ employs
    employees revenue 成立 创立 创办 创始人 总部"""
)
DONE_BY_ORGANISATIONS = _listed(
    "makes manufactures supplies sells produces builds publishes insures ships 生产 制造 供应"
)
DONE_TO_THINGS = DONE_BY_ORGANISATIONS | _listed(
    """made built designed invented wrote directed owns runs maintains bought acquired approved
    uses"""
)
