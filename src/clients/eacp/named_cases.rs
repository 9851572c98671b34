//! Reads the cases that events name, with one request each.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use super::Agent;
use crate::{
    error::{Error, Result},
    model::case::NamedCases,
};

const READS_AT_ONCE: usize = 4;

impl Agent {
    pub(super) async fn read_named_cases(&self, ids: Vec<String>) -> Vec<Result<NamedCases>> {
        stream::iter(ids)
            .map(|id| self.read_named_case(id))
            .buffer_unordered(READS_AT_ONCE)
            .collect()
            .await
    }

    async fn read_named_case(&self, id: String) -> Result<NamedCases> {
        let instance_id = self.learned().instance_id.clone();

        let case = match self.read_case_of(&instance_id, &id).await {
            Ok(case) if case.id == id => Some(self.with_queue_status(case)),
            Ok(_) => {
                return Err(Error::failed(format!(
                    "{id} was answered with another case"
                )));
            }
            Err(error) if self.means_case_is_gone(&error, &instance_id).await => None,
            Err(error) => return Err(error),
        };
        let open_case = case.filter(|case| case.is_open);

        Ok(NamedCases {
            event_case_id: id,
            open_cases: open_case.into_iter().map(Arc::new).collect(),
        })
    }

    /// Whether the error for one case means that the case has gone. An agent that has no route for
    /// single cases answers 404 too, so a case that is known to exist is requested to compare.
    async fn means_case_is_gone(&self, error: &Error, instance_id: &str) -> bool {
        if !matches!(error.status(), Some(404 | 410)) {
            return false;
        }
        if self.learned().serves_single_cases {
            return true;
        }

        let listed_ids = std::mem::take(&mut self.learned().listed_ids);
        for id in listed_ids {
            if self.read_case_of(instance_id, &id).await.is_ok() {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use crate::{
        model::ids::AgentId,
        testing::{TestEnv, fault_proxy::Fault},
    };

    #[tokio::test]
    async fn a_named_case_costs_one_request_and_has_the_instance_of_the_queue() {
        let env = TestEnv::new().await;
        let services = env.services("");
        let agent = &services.agents[AgentId::FIRST];
        let listed = agent.cases(None).await.unwrap().cases.remove(0);
        let requests_before = env.mail.requests().len();

        let named = agent.named_cases(vec![listed.id.clone()]).await.remove(0);

        assert_eq!(named.unwrap().open_cases[0].instance_id, listed.instance_id);
        assert_eq!(env.mail.requests().len(), requests_before + 1);
    }

    #[tokio::test]
    async fn a_case_that_the_agent_does_not_have_is_gone() {
        let env = TestEnv::new().await;
        let services = env.services("");
        let agent = &services.agents[AgentId::FIRST];
        agent.cases(None).await.unwrap();

        let named = agent.named_cases(vec!["deleted".into()]).await.remove(0);

        assert!(named.unwrap().open_cases.is_empty());
    }

    #[tokio::test]
    async fn no_case_is_taken_for_gone_if_the_agent_serves_none_singly() {
        let env = TestEnv::new().await;
        let services = env.services("");
        let agent = &services.agents[AgentId::FIRST];
        let listed = agent.cases(None).await.unwrap().cases.remove(0);
        env.mail.inject(|_| Some(Fault::problem(404, "NOT_FOUND")));

        let named = agent.named_cases(vec![listed.id.clone()]).await.remove(0);

        assert!(named.is_err());
    }
}
