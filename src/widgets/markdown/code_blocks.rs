//! Finds the code blocks of a Markdown text, so that one can be copied alone.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::parser;

/// The name of a block whose fence names no language.
const UNNAMED: &str = "code";

/// One code block.
#[derive(Debug, PartialEq)]
pub struct CodeBlock {
    pub name: String,
    /// It does not end in a newline, so that a shell does not run it as soon as it is pasted.
    pub code: String,
}

pub fn code_blocks(source: &str) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut open_block = None;

    for event in parser(source) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                open_block = Some(CodeBlock {
                    name: name_of(&kind).to_owned(),
                    code: String::new(),
                });
            }
            Event::Text(text) if let Some(block) = &mut open_block => block.code.push_str(&text),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open_block.take()),
            _ => {}
        }
    }

    for block in &mut blocks {
        block.code.truncate(block.code.trim_end_matches('\n').len());
    }
    blocks
}

/// The language that the block's fence names.
pub fn name_of<'a>(kind: &'a CodeBlockKind) -> &'a str {
    match kind {
        CodeBlockKind::Fenced(info) => info.split_whitespace().next().unwrap_or(UNNAMED),
        CodeBlockKind::Indented => UNNAMED,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_in_a_list_keeps_its_tabs_and_loses_the_indent_of_the_list() {
        let blocks = code_blocks("1. Run:\n\n   ```make title\n   all:\n   \ttrue\n   ```\n");

        let expected = CodeBlock {
            name: "make".into(),
            code: "all:\n\ttrue".into(),
        };
        assert_eq!(blocks, [expected]);
    }
}
