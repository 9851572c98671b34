//! Answers the app's requests by calling the workflows.

use std::sync::Arc;

use crate::{
    app::message::{Reply, Request},
    clients::eacp::{self, cases},
    error::{Error, Result},
    files,
    model::{agent::Feature, list::Export},
    net::{Progress, download},
    store::chats::CardStatus,
    text,
    workflows::{
        Services, blocking,
        design::ApplyResult,
        events, hall, login, preview,
        records::{self, Record},
        saving, settings, triage, work,
    },
};

pub async fn answer(
    request: Request,
    services: &Services,
    progress: Progress<'_>,
) -> Result<Reply> {
    let (agents, store) = (&services.agents, &services.outbox.store);
    let design = || {
        services.design.clone().ok_or_else(|| {
            Error::failed("this card is for a file")
                .with_hint("Open that with `eva-console design`")
        })
    };
    Ok(match request {
        Request::Cases { agent, status } => Reply::Cases(agents[agent].cases(Some(&status)).await?),
        Request::Case { agent, id } => Reply::Case(Arc::new(agents[agent].case(&id).await?)),
        Request::Source { agent, case_id } => {
            let file = Arc::new(
                download::fetch(
                    agents[agent].http(),
                    cases::source_file(&case_id)?,
                    &case_id,
                    progress,
                )
                .await?,
            );
            blocking(move || {
                Ok(Reply::Source {
                    preview: preview::text(&file),
                    file,
                })
            })
            .await?
        }
        Request::SaveDownload(file) => {
            let folder = services.config.download_dir.clone();
            let path = blocking(move || saving::save(&file, &folder)).await?;
            Reply::Saved {
                fetch: saving::fetch_line(&path),
                path,
            }
        }
        Request::Completions(typed) => {
            Reply::Completions(blocking(move || Ok(files::completions(&typed))).await?)
        }
        Request::Document(path) => {
            Reply::Document(blocking(move || triage::replacement(&files::regular(&path)?)).await?)
        }
        Request::Gap {
            agent,
            after,
            until,
        } => Reply::Gap(events::read_gap(&*agents[agent], after, until).await?),
        Request::SaveLines { path, lines } => {
            let said = format!(
                "Saved {} as {}",
                text::count(lines.len(), "event"),
                std::path::absolute(&path).unwrap_or(path.clone()).display()
            );
            blocking(move || {
                files::save_lines(&path, lines.iter().map(|line| text::safe_json(line)))
            })
            .await?;
            Reply::Done(said)
        }
        Request::Settings { agent, profile } => {
            Reply::Settings(agents[agent].settings(profile.as_deref()).await?)
        }
        Request::Profiles { agent } => Reply::Profiles(agents[agent].profiles().await?),
        Request::SettingsHistory {
            agent,
            schema,
            pager,
        } => Reply::SettingsHistory(
            settings::history(&*agents[agent], &schema, *pager)
                .await?
                .into(),
        ),
        Request::Login {
            connection,
            token,
            in_file,
        } => {
            let http = services.http(connection)?;
            login::try_token(&http.connection, &services.config, &token).await?;
            let kept = if login::check_storable(http).is_ok() {
                login::keep(http, &token, in_file).await?
            } else {
                "It lasts until this console ends.".to_owned()
            };
            http.token.set(token);
            Reply::Done(format!(
                "{} accepts the token. {kept}",
                http.connection.name
            ))
        }
        Request::Page { agent, pager } => {
            Reply::Page(records::page(&*agents[agent], *pager).await?.into())
        }
        Request::Job { agent, id } => Reply::Record(Record::of(&agents[agent].job(&id).await?)),
        Request::Views { agent } => {
            let agent = agents[agent].eacp(Feature::Views)?;
            Reply::Views(agent.views(&agent.manifest().await?).await?)
        }
        Request::Record { agent, view, id } => {
            Reply::Record(work::record(agents[agent].eacp(Feature::Views)?, &view, &id).await?)
        }
        Request::Binding { agent } => {
            let agent = agents[agent].eacp(Feature::ModelBinding)?;
            Reply::Binding(
                agent.manifest().await?.instance_id(),
                work::binding(agent).await?,
            )
        }
        Request::Export {
            agent,
            export,
            name,
        } => {
            let feature = if export == Export::Ledger {
                Feature::Ledger
            } else {
                Feature::Views
            };
            let http = &agents[agent].eacp(feature)?.http;
            let call = eacp::work::export_call(&export)?;
            let path =
                saving::export(http, call, &name, &services.config.download_dir, progress).await?;
            Reply::Saved {
                fetch: saving::fetch_line(&path),
                path,
            }
        }
        Request::Chats { only_own: true } => {
            Reply::Chats(services.chats()?.own(&services.topic()).await?, None)
        }
        Request::Chats { only_own: false } => services
            .chats()?
            .list(&services.topic())
            .await
            .map(|(chats, error)| Reply::Chats(chats, error))?,
        Request::Design { focus } => {
            let design = design()?;
            focus.into_iter().for_each(|focus| *design.focus() = focus);
            blocking(move || Ok(Reply::Design(design.current()?, design.focus().clone()))).await?
        }
        Request::ApplyToFile { card, patch, seen } => {
            let (design, id, eva) = (design()?, card.clone(), services.chats()?.backend.http());
            let _only_writer = services
                .outbox
                .lock_target(&eva.connection, &design.path().to_string_lossy())
                .await?;
            if store.is_applied(card.clone()).await? {
                return Err(Error::failed(
                    "This card has been applied already, in another console",
                ));
            }
            let applying = blocking(move || design.apply(&id, &patch, seen.as_deref())).await?;
            if applying == ApplyResult::Done {
                store
                    .judge_card(card, CardStatus::Applied)
                    .await
                    .map_err(|error| error.context("the file is written"))?;
            }
            Reply::Applying(applying)
        }
        Request::UndoInFile => {
            let design = design()?;
            let card = blocking(move || design.undo()).await?;
            store
                .judge_card(card.clone(), CardStatus::Undone)
                .await
                .map(|()| Reply::Done(card))?
        }
        Request::ChatHistory(id) => {
            Reply::ChatHistory(services.chats()?.history(&id).await?.into())
        }
        Request::Aside(question) => {
            Reply::Markdown(
                services.chats()?.aside(&question).await.map_err(|error| {
                    error.with_hint("Up, in the field, brings the question back")
                })?,
            )
        }
        Request::HallFile(file) => {
            let file = Arc::new(services.hall()?.download(&file, progress).await?);
            blocking(move || {
                Ok(Reply::Source {
                    preview: preview::text(&file),
                    file,
                })
            })
            .await?
        }
        Request::Deliverables(paths, task) => {
            Reply::Deliverables(blocking(move || hall::files::read(paths, &task)).await?)
        }
        Request::AddAgent(new) => Reply::Done(login::add_agent(*new, &services.config).await?),
    })
}
