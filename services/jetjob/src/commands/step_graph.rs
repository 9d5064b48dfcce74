//! Draws a run's steps as lines of text, one for each, with a track from each step down to those that wait for it.

use jetjob_api::Step;

/// A graph that needs more is written as a list.
const MOST_TRACKS: usize = 12;

/// The steps are in an order in which they can run.
pub fn draw(steps: &[Step]) -> Vec<String> {
    let graph = Vec::from_iter(steps.iter().map(|step| (step.name.as_str(), &step.after[..])));
    with_tracks(&graph).unwrap_or_else(|| {
        let line = |(name, after): &(&str, &[String])| match after {
            [] => name.to_string(),
            [first, rest @ ..] if rest.len() > 2 => format!("{name} (after {first} and {} more)", rest.len()),
            _ => format!("{name} (after {})", after.join(", ")),
        };
        graph.iter().map(line).collect()
    })
}

fn with_tracks(graph: &[(&str, &[String])]) -> Option<Vec<String>> {
    // Each track has the step that it comes from.
    let (mut tracks, mut rows): (Vec<Option<&str>>, Vec<Vec<char>>) = Default::default();
    for (place, (name, after)) in graph.iter().enumerate() {
        let is_awaited = |name: &str| graph[place + 1..].iter().any(|(_, after)| after.iter().any(|it| it == name));
        let joined = Vec::from_iter((0..tracks.len()).filter(|it| after.iter().any(|name| tracks[*it] == Some(name))));
        tracks.iter_mut().for_each(|track| _ = track.take_if(|name| !is_awaited(name)));
        let own = joined.iter().copied().chain(0..tracks.len()).find(|track| tracks[*track].is_none());
        let own = own.unwrap_or(tracks.len());
        tracks.resize(tracks.len().max(own + 1), None);
        if tracks.len() > MOST_TRACKS {
            return None;
        }
        let (left, right) = joined.iter().fold((own, own), |(left, right), it| (left.min(*it), right.max(*it)));
        let mark = |track: usize| match (joined.contains(&track), tracks[track].is_some()) {
            _ if track == own => '●',
            (true, true) if track == left => '├',
            (true, true) if track == right => '┤',
            (true, true) => '┼',
            (true, false) if track == left => '╰',
            (true, false) if track == right => '╯',
            (true, false) => '┴',
            (false, true) => '│',
            (false, false) if (left..right).contains(&track) => '─',
            (false, false) => ' ',
        };
        let gap = |track: usize| if (left..right).contains(&track) { '─' } else { ' ' };
        rows.push((0..tracks.len()).flat_map(|track| [mark(track), gap(track)]).collect());
        tracks[own] = Some(*name).filter(|name| is_awaited(name));
    }
    let line =
        |(row, (name, _)): (Vec<char>, &(&str, _))| format!("{:1$}{name}", String::from_iter(row), 2 * tracks.len());
    Some(rows.into_iter().zip(graph).map(line).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diamond_forks_and_joins() {
        let after = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.to_string()));
        let (none, top, sides) = (after(&[]), after(&["top"]), after(&["left", "right"]));
        let graph = [("top", &none[..]), ("left", &top), ("right", &top), ("join", &sides), ("alone", &none)];
        assert_eq!(with_tracks(&graph).unwrap(), ["●   top", "├─● left", "● │ right", "●─╯ join", "●   alone"]);
    }
}
