"""Free text: what is left of a message once its variable parts are masked, and the user that it names.

A line's result depends on that line alone. logs/templates.py groups the results into kinds.
"""

import polars as pl

MASK = "<*>"
BREAK = "\x1f"  # stands between the program and the masked words, and marks a text as masked
USER = "user in message"  # the column that is built beside the kind
MOST_WORDS, LONGEST = 60, 1000  # of a masked text, in words and in characters

# Words that say how something went. They are never masked, so that opposites never share a kind.
OUTCOME = (
    r"(?:un|dis|de|in|non|re)?(?:(?:accept|reject|allow|block|grant|permit|drop|fail|pass|succeed|start|stop"
    r"|open|lock|mount|load|connect|install|add|abort|suspend|attach|detach|match|join"
    r"|register|cancel|finish|crash|kill|halt|bann?|encrypt|decrypt|insert|plugg?)(?:t?ed|ped|led|s|ing)?"
    r"|(?:clos|enabl|disabl|creat|delet|remov|refus|revok|approv|declin|complet|activat|authori[sz]|resum|paus"
    r"|authenticat|expir|terminat|increas|decreas|rais|resolv|promot|demot|acquir|releas)(?:e[ds]?|ing)"
    r"|(?:trust|support|expect|sign|verifi)ed"
    r"|den(?:y|ied|ies)|success(?:ful(?:ly)?)?|failures?|errors?|warn(?:ing)?|fatal|critical|valid"
    r"|correct|active|available|reachable|healthy|known|secure|clean|infected|forbidden|found|missing|lost)"
    r"|up|down|on|off|online|offline|true|false|yes|no|not|ok|good|bad|high|low|log(?:in|out|on|off)"
    r"|startup|shutdown|timeout|sent|bounced|deferred|alive|dead|present|absent|cleared|degraded|left"
    r"|get|put|post|read|write|(?:up|down)(?:load|grad)(?:e|ed|ing)?|(?:in|out)bound|(?:ab)?normal(?:ly)?"
    r"|[a-z_]*(?:fail|succe|denied|accept|reject|allowed|granted|_ok)[a-z_]*"  # as in AUTH_FAILED
)

# While masks are laid, these fence an outcome in and stand for an equals sign that is to stay.
_FENCE, _EQUALS = "\x02", "\x03"
_PART = rf"[^ {_FENCE}]"
_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec),?"
_UNIT = "(?:[KkMGT]i?B|B|[mnu]s|secs?|[AP]M)"
_STEPS = (
    (r"(?:[\s\x00-\x1f]|\.{3,})+", " "),
    (rf" \(0 {_UNIT}\)", ""),  # only says the same size again
    (r" (?:\(\)|\[\]|<>|''|\"\")", " 0"),  # a value that is empty
    (r"(?i)(\b(?:command|cmd|cmdline)(?:=| \()).*", "${1}0"),  # its arguments may be any words
    (r'="(\pL+ )', _EQUALS + '"${1}'),  # a sentence, as in msg="disk is full"
    (
        rf"""(?i-u)(^|[ =:,;|"'(\[])({OUTCOME})([ =:,;|"'()\]}}!]|\.? |\.?$)""",
        f"${{1}}{_FENCE}${{2}}{_FENCE}${{3}}",
    ),
    (rf"""=(["']?{_FENCE})""", _EQUALS + "${1}"),
    (rf"\((\pL+)=[^ (){_FENCE}]*\)", f"(${{1}}{_EQUALS}{MASK})"),
    (rf"={_PART}*", f"={MASK}"),
    (rf"[^ ={_FENCE}{_EQUALS}]*(?:[0-9/\\@]|\pL\.[\pL-]+\.\pL|[^ ={_FENCE}]{{60}}){_PART}*", MASK),
    (_FENCE, ""),
    (_EQUALS, "="),
    (rf"(?:\b{_DAY} )*<\*>(?: (?:{_DAY} )*<\*>| {_UNIT}\b[),.;]*)*", MASK),
    (r"^ | $", ""),
)
_NAME = r"""[<"'\[]?([\w$][\w.@\\$-]*)"""
_NEAR_A_USER = ["user", "acc", " for ", " : "]
# The first that is found counts.
_USERS = (
    rf"(?:for|[Ii]nvalid|[Ii]llegal) user {_NAME}",
    rf" for {_NAME} from ",
    rf"^\s*{_NAME} : ",  # as sudo writes it
    rf"(?i)(?-u:\b)(?:user(?:_?name)?|acct|account)(?:=|: ){_NAME}",
    rf"(?i)^(?:new )?user:? (?:name=)?{_NAME}",
)


def masked(messages: pl.Series, programs: pl.Series | None = None) -> pl.Series:
    """Of each message's first line. A word with a digit or a slash is a mask, and so is what follows `=`.

    >>> masked(pl.Series(["Job 7 of /etc/cron: uid=root res=failed\\n  at Main"]))[0].removeprefix(BREAK)
    'Job <*> of <*> uid=<*> res=failed'
    """
    # Without their numbers most lines repeat, and the dearer steps see each only once.
    rough = messages.str.replace(r"\n(?s:.*)", "").str.replace_all(r"[0-9][0-9A-Za-z.]*", "0")
    distinct, text = rough.drop_nulls().unique(), pl.col("text")
    for pattern, instead in _STEPS:
        text = text.str.replace_all(pattern, instead)
    done = _shortened(distinct.to_frame("text").select(text).to_series())
    words = rough.replace_strict(distinct, done, default=None, return_dtype=pl.String)
    if programs is None:
        return BREAK + words
    head = programs.str.head(100).str.replace_all(r"[\s\x00-\x1f]+", " ").str.replace_all("[0-9]{3,}", MASK)
    return (head.fill_null("") + BREAK + words.fill_null("")).set(head.is_null() & words.is_null(), None)


def _shortened(texts: pl.Series) -> pl.Series:
    """Of a very long line, only the beginning counts, and the last outcomes."""
    is_long = (texts.str.count_matches(" ", literal=True) >= MOST_WORDS) | (texts.str.len_bytes() > LONGEST)
    if not len(long := is_long.arg_true()):
        return texts
    text = pl.col("text")
    start = text.str.head(LONGEST).str.extract(f"^((?:[^ ]+ ){{0,{MOST_WORDS}}})")
    cut = texts.gather(long).to_frame("text").select(start=start, rest=text.str.slice(start.str.len_chars()))
    rest = cut["rest"].str.extract_all(rf"(?i-u)\b(?:{OUTCOME})\b")
    ends = (rest.list.tail(3).list.join(f" {MASK} ") + f" {MASK}").str.strip_chars()
    whole = cut["start"] + f"{MASK} " + ends
    return texts.scatter(long, whole.str.replace_all(r"<\*>(?: <\*>)+", MASK))


def users_in(messages: pl.Series) -> pl.Series:
    """
    >>> users_in(pl.Series(["Accepted password for u2 from ::1", "Invalid user al", "disk full"])).to_list()
    ['u2', 'al', None]
    """
    # To find a match costs far less than to take its group, and few matches are distinct.
    lines = messages.str.contains_any(_NEAR_A_USER, ascii_case_insensitive=True).arg_true()
    found, users = pl.repeat(None, len(messages), dtype=pl.String, eager=True), []
    for pattern in _USERS:
        matches = messages.gather(lines).str.extract_all(pattern).list.first()
        distinct = matches.drop_nulls().unique()
        names = distinct.str.extract(pattern).str.strip_chars_end(".").str.head(100)
        users.append(matches.replace_strict(distinct, names, default=None, return_dtype=pl.String))
    return found.scatter(lines, pl.select(pl.coalesce(*users)).to_series())
