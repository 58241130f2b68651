//! A column whose recipe depends on what a sibling chose.

use arrow_array::{Array, ArrayRef};
use zerobus_feeder_base::select::{gather, slices_of};
use zerobus_feeder_schema::{Cases, Draw, Recipe};

use super::choices::Chooser;
use super::frame::Frame;
use super::{ColumnFn, Context, FillFn};

pub fn fill(context: Context, cases: &Cases) -> FillFn {
    let recipes = cases.recipes.iter().chain([&*cases.otherwise]);
    let alternatives = Alternatives::new(context, recipes.map(|recipe| context.compile(recipe)).collect());
    let select = selector(context, cases);
    Box::new(move |frame, _| alternatives.draw(frame, &select(frame)))
}

/// Several ways to draw one column.
pub struct Alternatives {
    columns: Vec<ColumnFn>,
    /// Expressions use other columns, which are kept only for the whole frame.
    needs_whole_frame: bool,
}

impl Alternatives {
    pub fn new(context: Context, columns: Vec<ColumnFn>) -> Self {
        Self { columns, needs_whole_frame: context.column.has_formula() }
    }

    pub fn draw_first(&self, frame: &Frame) -> ArrayRef {
        self.columns[0](frame)
    }

    /// Draws each cell in the way that is chosen for it.
    pub fn draw(&self, frame: &Frame, chosen: &[usize]) -> ArrayRef {
        let mut groups = vec![Vec::new(); self.columns.len()];
        let place = |(index, &way): (usize, &usize)| {
            groups[way].push(frame[index]);
            (way, if self.needs_whole_frame { index } else { groups[way].len() - 1 })
        };
        let slices = slices_of(chosen.iter().enumerate().map(place));
        let draw = |(column, cells): (&ColumnFn, Vec<_>)| match self.needs_whole_frame && !cells.is_empty() {
            true => column(frame),
            false => column(&frame.with_cells(cells)),
        };
        let drawn: Vec<ArrayRef> = self.columns.iter().zip(groups).map(draw).collect();
        let drawn: Vec<&dyn Array> = drawn.iter().map(AsRef::as_ref).collect();
        gather(&drawn, &slices).expect("every alternative has the column's type")
    }
}

/// The case of each cell. It repeats the sibling's draw, so the order of the columns does not matter.
fn selector(context: Context, cases: &Cases) -> ColumnFn<Vec<usize>> {
    let sibling = context.siblings.all().find(|column| column.name.eq_ignore_ascii_case(&cases.column));
    let context = context.siblings.context(sibling.expect("cases name a sibling"));
    let usual = recipe_selector(context, cases, &context.column.recipe);
    let (incidents, others): (Vec<_>, Vec<_>) = context
        .column
        .incident_recipes
        .iter()
        .map(|(it, recipe)| (*it, recipe_selector(context, cases, recipe)))
        .unzip();
    Box::new(move |frame| {
        let Some(latest) = frame.latest_of(&incidents) else { return usual(frame) };
        let selected = Vec::from_iter([&usual].into_iter().chain(&others).map(|select| select(frame)));
        latest.iter().enumerate().map(|(cell, &recipe)| selected[recipe][cell]).collect()
    })
}

/// The case of each cell, if the sibling draws by this recipe.
fn recipe_selector(sibling: Context, cases: &Cases, recipe: &Recipe) -> ColumnFn<Vec<usize>> {
    let otherwise = cases.recipes.len();
    let (Draw::Choices(choices), Draw::Choices(usual)) = (&recipe.draw, &sibling.column.recipe.draw) else {
        return Box::new(move |frame| vec![otherwise; frame.len()]);
    };
    let case = |choice: Option<usize>| choice.and_then(|choice| cases.by_choice[choice]).unwrap_or(otherwise);
    let by_choice: Vec<usize> = choices.values.positions_in(&usual.values).into_iter().map(case).collect();
    let chooser = Chooser::new(sibling, choices);
    sibling.apply_recipe(recipe, move |cells, nulls| {
        let case = |(index, cell)| match &nulls {
            Some(nulls) if nulls.is_null(index) => otherwise,
            _ => by_choice[chooser.choose(cell)],
        };
        cells.iter().enumerate().map(case).collect()
    })
}
