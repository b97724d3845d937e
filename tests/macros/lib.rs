//! The attribute with which a test names the tools that it needs.

use proc_macro::{TokenStream, TokenTree};

/// Ignores the test where `tests/build.rs` has not found one of these tools. It must stand before `#[test]`.
#[proc_macro_attribute]
pub fn requires(tools: TokenStream, test: TokenStream) -> TokenStream {
    let is_ignore = |tree| matches!(tree, TokenTree::Group(group) if group.stream().to_string().starts_with("ignore"));
    if test.clone().into_iter().any(is_ignore) {
        return test;
    }
    let tools = tools.to_string();
    let conditions: Vec<String> = tools.split(',').map(|tool| format!("has = {:?}", tool.trim())).collect();
    let ignore = format!("#[cfg_attr(not(all({})), ignore = \"needs {tools}\")]", conditions.join(", "));
    let mut stream: TokenStream = ignore.parse().expect("the tools are names");
    stream.extend(test);
    stream
}
