//! Reads the statements that make and fill a table.
//!
//! It drives the parser part by part, since real files wrap these parts in options that no grammar has.

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlparser::keywords::Keyword::{self, *};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::dialect::Dialect;
use super::values::{self, Cell};

const NOT_COLUMNS: [Keyword; 9] = [PRIMARY, KEY, UNIQUE, INDEX, CONSTRAINT, FULLTEXT, SPATIAL, FOREIGN, CHECK];
/// A chain of operators is a tree as deep as it is long. This is room for a script in 200 pieces.
const VALUE_TOKENS: usize = 1000;
pub const LOAD_IT: &str = "load the file into its database, and export that";

/// A column's name in lower case, and its default.
pub type Column = (String, Cell);

pub struct Statement(Parser<'static>);

impl Statement {
    /// Reads up to and with the table's name.
    pub fn new(text: &str, dialect: Dialect, table: &str) -> Result<Self> {
        let tokens = Tokenizer::new(dialect.grammar(), text).tokenize()?;
        let (mut depth, mut length) = (0, 0);
        for token in tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))) {
            depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
            length = if depth <= 1 && *token == Token::Comma { 0 } else { length + 1 };
            ensure!(length <= VALUE_TOKENS, "a value has too many operators: {LOAD_IT}");
        }
        let mut parser = Parser::new(dialect.grammar()).with_tokens(tokens);
        loop {
            match parser.next_token().token {
                Token::EOF => bail!("this statement is not understood"),
                token if word(&token).is_some_and(|name| name == table) => return Ok(Self(parser)),
                _ => {}
            }
        }
    }

    pub fn is_over(&self) -> bool {
        self.0.peek_token_ref().token == Token::EOF
    }

    /// The columns that a list defines or names, if one comes next.
    pub fn columns(&mut self) -> Result<Option<Vec<Column>>> {
        let (parser, mut columns) = (&mut self.0, Vec::new());
        if !parser.consume_token(&Token::LParen) {
            return Ok(None);
        }
        loop {
            let name = match parser.parse_one_of_keywords(&NOT_COLUMNS) {
                Some(_) => None,
                None if parser.peek_token_ref().token == Token::RParen => None,
                None => Some(word(&parser.next_token().token).context("a column has no name")?),
            };
            let (mut default, mut depth) = (Cell::Text(String::new()), 0);
            let is_last = loop {
                if parser.parse_keywords(&[BY, DEFAULT]) {
                    continue;
                } else if parser.parse_keyword(DEFAULT) {
                    // Without operators, since `NOT NULL` may follow.
                    default = parser.parse_prefix().map_or(Cell::Unknown("its default".into()), |it| values::of(&it));
                }
                match parser.next_token().token {
                    Token::LParen => depth += 1,
                    Token::RParen if depth == 0 => break true,
                    Token::RParen => depth -= 1,
                    Token::Comma if depth == 0 => break false,
                    Token::EOF => bail!("a list of columns has no end"),
                    _ => {}
                }
            };
            columns.extend(name.map(|name| (name, default)));
            if is_last {
                return Ok(Some(columns));
            }
        }
    }

    /// The rows of an `INSERT`, after its columns.
    pub fn rows(&mut self) -> Result<Vec<Vec<Cell>>> {
        let parser = &mut self.0;
        if word(&parser.peek_token_ref().token).is_some_and(|word| word == "overriding") {
            (0..3).for_each(|_| parser.advance_token());
        }
        ensure!(parser.parse_one_of_keywords(&[VALUES, VALUE]).is_some(), "this INSERT has no VALUES: {LOAD_IT}");
        let rows = parser.parse_comma_separated(|parser| {
            parser.expect_token(&Token::LParen)?;
            let row = parser.parse_comma_separated(|parser| parser.parse_expr().map(|it| values::of(&it)))?;
            parser.expect_token(&Token::RParen).map(|_| row)
        });
        // The parser's words quote the file, where a password may be.
        let rows = rows.map_err(|_| anyhow!("a row of this INSERT is not understood"))?;
        // What is to happen on a conflict does not matter, since an ID that comes twice is refused.
        ensure!(parser.parse_keyword(ON) || self.is_over(), "this INSERT lacks the `;` after its last row");
        Ok(rows)
    }
}

/// A keyword or a name, in lower case. MySQL's grammar takes a name in double quotes for a string.
fn word(token: &Token) -> Option<String> {
    match token {
        Token::Word(word) => Some(word.value.to_ascii_lowercase()),
        Token::DoubleQuotedString(name) => Some(name.to_ascii_lowercase()),
        _ => None,
    }
}
