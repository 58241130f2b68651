//! A column whose recipe depends on what a sibling chose.

use arrow_array::{Array, ArrayRef};
use arrow_select::interleave::interleave;

use super::choices::Chooser;
use super::{Cell, ColumnFn, Context, DrawFn, FillFn};
use crate::schema::{Cases, Column, Draw};

pub fn fill(context: Context, cases: &Cases) -> FillFn {
    let recipes = cases.recipes.iter().chain([&*cases.otherwise]);
    let nodes: Vec<ColumnFn> = recipes.map(|recipe| context.compile(recipe)).collect();
    let select = selector(context, cases);
    Box::new(move |cells, _| {
        let mut groups = vec![Vec::new(); nodes.len()];
        let mut place = |(case, cell): (usize, &Cell)| {
            groups[case].push(*cell);
            (case, groups[case].len() - 1)
        };
        let places: Vec<_> = select(cells).into_iter().zip(cells).map(&mut place).collect();
        let drawn: Vec<ArrayRef> = nodes.iter().zip(&groups).map(|(node, cells)| node(cells)).collect();
        let drawn: Vec<&dyn Array> = drawn.iter().map(AsRef::as_ref).collect();
        interleave(&drawn, &places).expect("every case has the column's type")
    })
}

/// The case of each cell. It repeats the sibling's draw, so the order of the columns does not matter.
fn selector(context: Context, cases: &Cases) -> DrawFn<Vec<usize>> {
    let columns = context.siblings.columns;
    let sibling = &columns[Column::position(columns, &cases.column).expect("cases name a sibling")];
    let Draw::Choices(choices) = &sibling.recipe.draw else { unreachable!("cases name a column of choices") };
    let context = context.siblings.context(sibling);
    let chooser = Chooser::new(context, choices);
    let otherwise = cases.recipes.len();
    let by_choice: Vec<usize> = cases.by_choice.iter().map(|case| case.unwrap_or(otherwise)).collect();
    context.apply_recipe(&sibling.recipe, move |cells, nulls| {
        let case = |(index, cell)| match &nulls {
            Some(nulls) if nulls.is_null(index) => otherwise,
            _ => by_choice[chooser.choose(cell)],
        };
        cells.iter().enumerate().map(case).collect()
    })
}
