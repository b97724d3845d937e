//! Joins the files of viewer/ and a graph into one page.

const TEMPLATE: &str = include_str!("../viewer/index.html");
const STYLES: [&str; 2] = [include_str!("../viewer/page.css"), include_str!("../viewer/drawing.css")];
/// Each comes after those that it imports. They share one scope in the page, so their top-level names must differ,
/// and each import must be on one line, to be dropped.
const MODULES: [&str; 11] = [
    include_str!("../viewer/util.js"),
    include_str!("../viewer/model.js"),
    include_str!("../viewer/ranks.js"),
    include_str!("../viewer/layers.js"),
    include_str!("../viewer/curves.js"),
    include_str!("../viewer/interior.js"),
    include_str!("../viewer/scene.js"),
    include_str!("../viewer/drawing.js"),
    include_str!("../viewer/panel.js"),
    include_str!("../viewer/viewport.js"),
    include_str!("../viewer/main.js"),
];

pub(crate) fn write(json: &str) -> String {
    // Only `<` can end a script element or change how it is parsed, and JSON has it only inside strings.
    let data = json.replace('<', "\\u003c");
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    let script = lines.collect::<Vec<_>>().join("\n");
    // The user's text goes in last, so that none of it is taken for a slot.
    TEMPLATE
        .replacen("<!-- style -->", &format!("<style>\n{}</style>", STYLES.concat()), 1)
        .replacen("<!-- script -->", &format!("<script type=\"module\">\n{script}\n</script>"), 1)
        .replacen("<!-- data -->", &format!("<script type=\"application/json\" id=\"data\">{data}</script>"), 1)
}
