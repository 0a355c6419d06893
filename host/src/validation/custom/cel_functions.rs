//! The commonest of the functions that Kubernetes adds to CEL. A rule that calls another is skipped.

use std::cmp::Ordering;
use std::sync::Arc;

use cel::extractors::This;
use cel::objects::Opaque;
use cel::{Context, DeclarationError, ExecutionError, Value};
use http::Uri;

use crate::resource::compile_regex;
use crate::validation::formats;

type Result<T> = std::result::Result<T, ExecutionError>;
type List = This<Arc<Vec<Value>>>;
type Text = Arc<String>;
type UrlPart = fn(&Uri) -> Option<String>;

/// In billionths, which is as fine as Kubernetes' own are.
#[derive(Debug, PartialEq, Eq)]
struct Quantity(i128);

impl Opaque for Quantity {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

#[derive(Debug, PartialEq, Eq)]
struct Url(Uri);

impl Opaque for Url {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.URL"
    }
}

pub fn add_to(context: &mut Context<'_, '_>) -> std::result::Result<(), DeclarationError> {
    context.add_function("isSorted", |This(list): List| list.is_sorted())?;
    context.add_function("sum", sum)?;
    context.add_function("min", |list: List| extreme(list, Ordering::Less))?;
    context.add_function("max", |list: List| extreme(list, Ordering::Greater))?;
    context.add_function("find", |text: This<Text>, pattern: Text| -> Result<Value> {
        Ok(find_all(text, &pattern)?.into_iter().next().unwrap_or("".into()))
    })?;
    context.add_function("findAll", |text: This<Text>, pattern: Text| -> Result<Value> {
        Ok(find_all(text, &pattern)?.into())
    })?;
    context.add_function("url", url)?;
    // Go takes some URLs that this parser does not, so only text with no scheme is surely none.
    context.add_function("isURL", |text: Text| -> Result<Value> {
        Ok(Value::Bool((text.starts_with('/') || text.contains(':')) && url(text).map(|_| true)?))
    })?;
    let parts: [(&str, UrlPart); 3] = [
        ("getScheme", |url| Some(url.scheme_str()?.to_lowercase())),
        ("getHostname", |url| Some(url.host()?.trim_matches(['[', ']']).to_owned())),
        ("getPort", |url| Some(url.port()?.to_string())),
    ];
    for (name, part) in parts {
        context.add_function(name, move |This(url): This<Value>| -> Result<Value> {
            Ok(part(&opaque::<Url>(&url)?.0).unwrap_or_default().into())
        })?;
    }
    context.add_function("isQuantity", |text: Text| formats::quantity(&text).is_some())?;
    context.add_function("quantity", quantity)?;
    context.add_function("isLessThan", |This(a): This<Value>, b: Value| -> Result<Value> {
        Ok(Value::Bool(compare(&a, &b)?.is_lt()))
    })?;
    context.add_function("isGreaterThan", |This(a): This<Value>, b: Value| -> Result<Value> {
        Ok(Value::Bool(compare(&a, &b)?.is_gt()))
    })?;
    context.add_function("compareTo", |This(a): This<Value>, b: Value| -> Result<Value> {
        Ok(Value::Int(compare(&a, &b)? as i64))
    })
}

fn unsupported() -> ExecutionError {
    ExecutionError::InternalError("kfx cannot evaluate this call".into())
}

fn sum(This(list): List) -> Result<Value> {
    let mut items = list.iter().cloned();
    let first = items.next().unwrap_or(Value::Int(0));
    items.try_fold(first, |sum, item| sum + item)
}

fn extreme(This(list): List, side: Ordering) -> Result<Value> {
    let further =
        |best: Value, item: Value| if item.partial_cmp(&best) == Some(side) { item } else { best };
    list.iter().cloned().reduce(further).ok_or_else(unsupported)
}

fn find_all(This(text): This<Text>, pattern: &str) -> Result<Vec<Value>> {
    let regex = compile_regex(pattern).map_err(|_| unsupported())?;
    Ok(regex.find_iter(&text).map(|found| found.as_str().into()).collect())
}

fn quantity(text: Text) -> Result<Value> {
    let value = formats::quantity(&text).ok_or_else(unsupported)?;
    Ok(Value::Opaque(Arc::new(Quantity((value * 1e9).round() as i128))))
}

fn url(text: Text) -> Result<Value> {
    let url = text.parse().ok().filter(|url: &Uri| url.scheme().is_some() || text.starts_with('/'));
    Ok(Value::Opaque(Arc::new(Url(url.ok_or_else(unsupported)?))))
}

fn compare(a: &Value, b: &Value) -> Result<Ordering> {
    Ok(opaque::<Quantity>(a)?.0.cmp(&opaque::<Quantity>(b)?.0))
}

fn opaque<T: 'static>(value: &Value) -> Result<&T> {
    match value {
        Value::Opaque(opaque) => opaque.downcast_ref().ok_or_else(unsupported),
        _ => Err(unsupported()),
    }
}
