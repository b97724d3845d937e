"""Everything the tools say, in English, French and Chinese.

A key that looks like one of Microsoft's codes is that code's message. In French text, `~` marks a
no-break space.
"""

from typing import NamedTuple


class Message(NamedTuple):
    en: str
    fr: str
    zh: str


MESSAGES = {
    "cl banner": Message(
        "Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35207 for x64",
        "Compilateur d'optimisation Microsoft (R) C/C++ version~19.44.35207 pour x64",
        "用于 x64 的 Microsoft (R) C/C++ 优化编译器 19.44.35207 版",
    ),
    "copyright": Message(
        "Copyright (C) Microsoft Corporation.  All rights reserved.",
        "Copyright (C) Microsoft Corporation. Tous droits réservés.",
        "版权所有(C) Microsoft Corporation。保留所有权利。",
    ),
    "usage": Message(
        "usage: {0} [ option... ] filename...",
        "utilisation~: {0} [ option... ] nom de fichier...",
        "用法: {0} [ 选项... ] 文件名...",
    ),
    "stand-in": Message(
        "This is a stand-in for Microsoft's {0}.exe, for tests.",
        "Ceci est un substitut (stand-in) du {0}.exe de Microsoft, pour les tests.",
        "这是 Microsoft {0}.exe 的替身(stand-in)，仅用于测试。",
    ),
    "including": Message(
        "Note: including file:", "Remarque~: inclusion du fichier~: ", "注意: 包含文件: "
    ),
    "command line": Message(
        "cl : Command line {0} {1} : {2}",
        "cl~: Ligne de commande {0} {1}~: {2}",
        "cl: 命令行 {0} {1} :{2}",
    ),
    "creating": Message(
        "   Creating library {0} and object {1}",
        "   Création de la bibliothèque {0} et de l'objet {1}",
        "  正在创建库 {0} 和对象 {1}",
    ),
    "source": Message("source", "source", "源"),
    "include": Message("include", "include", "包括"),
    "generated": Message("compiler generated", "généré par le compilateur", "编译器生成的"),
    "C1081": Message(
        "'{0}': file name too long", "'{0}'~: nom de fichier trop long", "“{0}”: 文件名太长"
    ),
    "C1083": Message(
        "Cannot open {0} file: '{1}': No such file or directory",
        "Impossible d'ouvrir le fichier {0}~: '{1}'~: No such file or directory",
        "无法打开{0}文件: “{1}”: No such file or directory",
    ),
    "D8003": Message("missing source filename", "nom du fichier source absent", "缺少源文件名"),
    "D8004": Message("'{0}' requires an argument", "'{0}' nécessite un argument", "“{0}”需要参数"),
    "D8016": Message(
        "'{0}' and '{1}' command-line options are incompatible",
        "les options de ligne de commande '{0}' et '{1}' sont incompatibles",
        "“{0}”和“{1}”命令行选项不兼容",
    ),
    "D8021": Message(
        "invalid numeric argument '{0}'",
        "argument numérique non valide '{0}'",
        "无效的数值参数“{0}”",
    ),
    "D8022": Message("cannot open '{0}'", "impossible d'ouvrir '{0}'", "无法打开“{0}”"),
    "D8036": Message(
        "'{0}' not allowed with multiple source files",
        "'{0}' non autorisé avec plusieurs fichiers sources",
        "“{0}”不允许同多个源文件一起使用",
    ),
    "D9002": Message(
        "ignoring unknown option '{0}'", "option inconnue '{0}' ignorée", "忽略未知选项“{0}”"
    ),
    "D9024": Message(
        "unrecognized source file type '{0}', object file assumed",
        "type de fichier source '{0}' non reconnu, fichier objet pris par défaut",
        "无法识别的源文件类型“{0}”，假定为对象文件",
    ),
    "D9025": Message(
        "overriding '{0}' with '{1}'", "substitution de '{0}' par '{1}'", "正在重写“{0}”(用“{1}”)"
    ),
    "LNK1104": Message(
        "cannot open file '{0}'", "impossible d'ouvrir le fichier '{0}'", "无法打开文件“{0}”"
    ),
    "LNK1107": Message(
        "invalid or corrupt file: cannot read at 0x0",
        "fichier non valide ou endommagé~: impossible de lire à 0x0",
        "文件无效或损坏: 无法在 0x0 处读取",
    ),
    "LNK1112": Message(
        "module machine type '{0}' conflicts with target machine type 'x64'",
        "type d'ordinateur module '{0}' en conflit avec le type d'ordinateur cible 'x64'",
        "模块计算机类型“{0}”与目标计算机类型“x64”冲突",
    ),
    "LNK1117": Message(
        "syntax error in option '{0}'",
        "erreur de syntaxe dans l'option '{0}'",
        "选项“{0}”中的语法错误",
    ),
    "LNK1118": Message(
        "syntax error in '{0}' statement",
        "erreur de syntaxe dans l'instruction '{0}'",
        "“{0}”语句中的语法错误",
    ),
    "LNK1120": Message(
        "{0} unresolved externals", "{0} externes non résolus", "{0} 个无法解析的外部命令"
    ),
    "LNK1146": Message(
        "no argument specified with option '{0}'",
        "aucun argument spécifié avec l'option '{0}'",
        "没有用选项“{0}”指定的参数",
    ),
    "LNK1149": Message(
        "output filename matches input filename '{0}'",
        "le nom du fichier de sortie est identique au nom du fichier d'entrée '{0}'",
        "输出文件名与输入文件名“{0}”匹配",
    ),
    "LNK1169": Message(
        "one or more multiply defined symbols found",
        "un ou plusieurs symboles définis à différentes reprises ont été rencontrés",
        "找到一个或多个多重定义的符号",
    ),
    "LNK1170": Message(
        "line in command file contains {0} or more characters",
        "une ligne du fichier de commandes contient au moins {0}~caractères",
        "命令文件中的行包含 {0} 个或更多字符",
    ),
    "LNK1181": Message(
        "cannot open input file '{0}'",
        "impossible d'ouvrir le fichier en entrée '{0}'",
        "无法打开输入文件“{0}”",
    ),
    "LNK1189": Message(
        "library limit of {0} objects exceeded",
        "limite de {0} objets dépassée pour la bibliothèque",
        "超过 {0} 对象的库限制",
    ),
    "LNK1194": Message(
        "cannot delay-load '{0}' due to import of data symbol '{1}'",
        "impossible de différer le chargement de '{0}', qui fournit le symbole de données '{1}'",
        "无法延迟加载“{0}”，原因是导入数据符号“{1}”",
    ),
    "LNK1218": Message(
        "warning treated as error; no output file generated",
        "avertissement considéré comme une erreur~; aucun fichier de sortie généré",
        "警告被视为错误；未生成输出文件",
    ),
    "LNK1319": Message(
        "{0} mismatches detected", "{0} discordances détectées", "检测到 {0} 个不匹配项"
    ),
    "LNK1561": Message(
        "entry point must be defined", "le point d'entrée doit être défini", "必须定义入口点"
    ),
    "LNK2001": Message(
        "unresolved external symbol {0}",
        "symbole externe non résolu {0}",
        "无法解析的外部符号 {0}",
    ),
    "LNK2005": Message(
        "{0} already defined in {1}", "{0} déjà défini(e) dans {1}", "{0} 已经在 {1} 中定义"
    ),
    "LNK2019": Message(
        "unresolved external symbol {0} referenced in function {1}",
        "symbole externe non résolu {0} référencé dans la fonction {1}",
        "无法解析的外部符号 {0}，函数 {1} 中引用了该符号",
    ),
    "LNK2038": Message(
        "mismatch detected for '{0}': value '{1}' doesn't match value '{2}' in {3}",
        "discordance détectée pour '{0}'~: la valeur '{1}' diffère de la valeur '{2}' dans {3}",
        "检测到“{0}”的不匹配项: 值“{1}”不匹配值“{2}”({3} 中)",
    ),
    "LNK4001": Message(
        "no object files specified; libraries used",
        "aucun fichier objet spécifié~; bibliothèques utilisées",
        "未指定对象文件；已使用库",
    ),
    "LNK4017": Message(
        "{0} statement not supported for the target platform; ignored",
        "instruction {0} non prise en charge pour la plateforme cible~; ignorée",
        "{0} 语句不支持目标平台；已忽略",
    ),
    "LNK4044": Message(
        "unrecognized option '{0}'; ignored",
        "option '{0}' non reconnue~; ignorée",
        "无法识别的选项“{0}”；已忽略",
    ),
    "LNK4068": Message(
        "/MACHINE not specified; defaulting to X64",
        "/MACHINE non spécifié~; X64 pris par défaut",
        "未指定 /MACHINE；默认设置为 X64",
    ),
    "LNK4070": Message(
        "/OUT:{0} directive in .EXP differs from output filename '{1}'; ignoring directive",
        "la directive /OUT:{0} du .EXP diffère du nom de fichier de sortie '{1}'~; ignorée",
        ".EXP 中的 /OUT:{0} 指令与输出文件名“{1}”不同；忽略指令",
    ),
    "LNK4197": Message(
        "export '{0}' specified multiple times; using first specification",
        "exportation '{0}' spécifiée à plusieurs reprises~; première spécification utilisée",
        "多次指定导出“{0}”；使用第一个规范",
    ),
    "LNK4217": Message(
        "symbol '{0}' defined in '{1}' is imported by '{2}'",
        "le symbole '{0}' défini dans '{1}' est importé par '{2}'",
        "符号“{0}”(在“{1}”中定义)已由“{2}”导入",
    ),
    # The stand-ins' own refusals, for which Microsoft documents no message.
    "ignored": Message(
        "the real tool would go on without it",
        "le véritable outil continuerait sans en tenir compte",
        "真实工具会忽略它并继续",
    ),
    "not modelled": Message("'{0}' is not modelled", "'{0}' n'est pas modélisé", "未模拟“{0}”"),
    "not on PATH": Message(
        "'{0}' is not on PATH; source tests/lab/env.sh",
        "'{0}' est absent du PATH~; chargez tests/lab/env.sh",
        "PATH 中没有“{0}”；请加载 tests/lab/env.sh",
    ),
    "too long": Message(
        "'{0}' has {1} characters, and the limit is {2}",
        "'{0}' contient {1}~caractères, et la limite est de {2}",
        "“{0}”有 {1} 个字符，上限为 {2}",
    ),
    "nested": Message(
        "command files cannot nest: '{0}'",
        "les fichiers de commandes ne peuvent pas être imbriqués~: '{0}'",
        "命令文件不能嵌套: “{0}”",
    ),
    "bad macro": Message(
        "/D takes a plain macro name, with no parameters or spaces: '{0}'",
        "/D attend un nom de macro simple, sans paramètres ni espaces~: '{0}'",
        "/D 只接受不带参数和空格的宏名: “{0}”",
    ),
    "no inputs": Message("no input files", "aucun fichier en entrée", "没有输入文件"),
    "beside exp": Message(
        "'{0}' cannot be given beside an .exp file",
        "'{0}' ne peut pas accompagner un fichier .exp",
        "“{0}”不能与 .exp 文件一起使用",
    ),
    "not in exp": Message(
        "an object exports '{0}' and the .exp file does not; give lib and link the same objects",
        "un objet exporte '{0}', absent du .exp~; donnez les mêmes objets à lib et à link",
        "对象导出了“{0}”，但 .exp 文件中没有；lib 和 link 必须使用相同的对象",
    ),
    "llvm failed": Message("{0} failed", "échec de {0}", "{0} 失败"),
}
